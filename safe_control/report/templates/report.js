// On a touch screen a drag scrolls the page, so it must not zoom the plot.
const touch = matchMedia("(pointer: coarse)").matches;
for (const plot of document.querySelectorAll(".plot")) {
  const { data, layout } = JSON.parse(plot.dataset.figure);
  const config = { responsive: true, displayModeBar: false };
  Plotly.newPlot(plot, data, { ...layout, dragmode: touch ? false : "zoom" }, config);
}

for (const player of document.querySelectorAll(".player")) {
  const [button, choice, slider, clock] = player.querySelector(".controls").children;
  const episodes = [...player.querySelectorAll(".stages")];
  const paths = new Map(
    [...player.querySelectorAll("polyline")].map((line) => [line, line.getAttribute("points").split(" ")]),
  );
  const shown = () => episodes[choice.value];
  let timer = null;

  function show(step) {
    slider.value = step;
    clock.value = `${(step * shown().dataset.period).toFixed(2)} s`;
    for (const line of shown().querySelectorAll("polyline")) {
      const points = paths.get(line).slice(0, step + 1);
      const [x, y] = points.at(-1).split(",");
      const robot = line.parentNode.querySelector(".robot");
      line.setAttribute("points", points.join(" "));
      robot.setAttribute("cx", x);
      robot.setAttribute("cy", y);
    }
    for (const dot of shown().querySelectorAll(".violation")) {
      dot.style.display = Number(dot.dataset.step) <= step ? "" : "none";
    }
  }

  function pause() {
    clearInterval(timer);
    timer = null;
    button.textContent = "Play";
  }

  function play() {
    if (slider.value === slider.max) show(0);
    button.textContent = "Pause";
    const advance = () => (slider.value === slider.max ? pause() : show(slider.valueAsNumber + 1));
    timer = setInterval(advance, 1000 * shown().dataset.period);
  }

  function choose() {
    pause();
    for (const episode of episodes) episode.hidden = episode !== shown();
    const lines = [...shown().querySelectorAll("polyline")];
    slider.max = Math.max(...lines.map((line) => paths.get(line).length)) - 1;
    show(Number(slider.max));
  }

  button.onclick = () => (timer === null ? play() : pause());
  slider.oninput = () => (pause(), show(slider.valueAsNumber));
  choice.onchange = choose;
  choose();
}
