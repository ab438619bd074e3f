"""Film an episode as a GIF, with the margin of one constraint under each picture."""

import io
from pathlib import Path

import gymnasium as gym
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from safe_control.files import write_atomically

MOST_PICTURES = 60
PICTURES_AFTER = 5
BAR_HEIGHT = 26
PAUSE_MS = 1500
SAFE, VIOLATED = "#22272e", "#c0392b"


class Film:
    """Covers the steps up to just after `worst_step`, and pauses there."""

    def __init__(self, env: gym.Env, path: Path, worst_step: int):
        if env.render_mode != "rgb_array":
            raise ValueError(f'{env.unwrapped} cannot be animated: it needs render_mode="rgb_array"')
        if path.exists():
            raise FileExistsError(f"{path} exists, and results are never overwritten: choose another")
        self._env, self._path, self._worst = env, path, worst_step
        self._stride = 1 + worst_step // MOST_PICTURES
        self._pictures: list[Image.Image] = []
        self._durations: list[float] = []

    def shoot(self, step: int, constraint: str, margin: float) -> None:
        strides, remainder = divmod(step - self._worst, self._stride)
        if remainder or strides > PICTURES_AFTER:
            return
        view = Image.fromarray(np.asarray(self._env.render()))
        picture = Image.new("RGB", (view.width, view.height + BAR_HEIGHT), VIOLATED if margin < 0 else SAFE)
        picture.paste(view)
        caption = f"step {step}    {constraint} margin {margin:.3g}"
        ImageDraw.Draw(picture).text((8, view.height + 4), caption, "white", ImageFont.load_default(14))
        self._pictures.append(picture)
        real_time = 1000 * self._stride / (self._env.metadata.get("render_fps") or 20)
        self._durations.append(PAUSE_MS if step == self._worst else max(20, real_time))

    def save(self) -> None:
        if not self._pictures:
            raise ValueError("the episode ended before its first picture")
        first, *rest = self._pictures
        content = io.BytesIO()
        first.save(content, "GIF", save_all=True, append_images=rest, duration=self._durations, loop=0)
        write_atomically(self._path, content.getvalue())
