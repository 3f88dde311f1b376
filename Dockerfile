FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY service service
RUN python -m venv /opt/ennui && /opt/ennui/bin/pip install --no-cache-dir -c constraints.txt .

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home ennui && install -d -o ennui /data
COPY --from=build /opt/ennui /opt/ennui
ENV PATH=/opt/ennui/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    NUMBA_CACHE_DIR=/home/ennui/numba \
    ENNUI_DATA_DIR=/data
USER 10001
WORKDIR /home/ennui
# Compile the policies now, so that a container starts quickly.
RUN python -m ennui.serving.warm_up

EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import httpx; httpx.get('http://127.0.0.1:8000/readyz', trust_env=False).raise_for_status()"]
CMD ["ennui", "serve", "--host", "0.0.0.0"]
