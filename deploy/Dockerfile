# From the root of the clone: docker build -f deploy/Dockerfile -t aicpu-engine:0.2.0 .
FROM python:3.12-slim AS build
# Optional dependencies from pyproject.toml, separated by commas.
ARG EXTRAS=""
WORKDIR /src
COPY pyproject.toml README.md ./
COPY aicpu_engine aicpu_engine
COPY api api
RUN python -m venv /opt/venv && /opt/venv/bin/pip install --no-cache-dir ".${EXTRAS:+[$EXTRAS]}"

FROM python:3.12-slim
COPY --from=build /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH
# Numeric, so that Kubernetes can check runAsNonRoot.
USER 10001:10001
EXPOSE 8000
ENTRYPOINT ["aicpu-engine"]
CMD ["serve"]
