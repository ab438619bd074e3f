# Build from the repository's root: docker build -f docker/Dockerfile -t safe-control .
# Python 3.11, as PyBullet has no wheel for later versions.
FROM python:3.11.7-slim-bookworm

RUN useradd --create-home robot
USER robot
WORKDIR /home/robot
ENV PATH=/home/robot/venv/bin:$PATH RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled

COPY --chown=robot constraints.txt ./
# The cluster file keeps Ray from probing the clouds' metadata addresses.
RUN python -m venv venv \
    && pip install --no-cache-dir -c constraints.txt --extra-index-url https://download.pytorch.org/whl/cpu torch \
    && echo '{}' > ray_bootstrap_config.yaml \
    && mkdir runs

COPY --chown=robot . source
RUN pip install --no-cache-dir -c constraints.txt "./source[train,onnx]" \
    && safe-control evaluate --task PointReach --policy random --filter --episodes 2

CMD ["safe-control", "compare", "source/configs/point_reach.yaml"]
