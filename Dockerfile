FROM python:3.11-slim AS build
WORKDIR /src
COPY pyproject.toml README.md app.yml ./
COPY bot bot
RUN python -m venv /opt/headbound && /opt/headbound/bin/pip install --no-cache-dir .

FROM python:3.11-slim
RUN useradd --uid 10001 --no-create-home headbound && install -d -o headbound -m 700 /data
COPY --from=build /opt/headbound /opt/headbound
ENV PATH=/opt/headbound/bin:$PATH HEADBOUND_DATA_DIR=/data PORT=8080 PYTHONUNBUFFERED=1
# A number, so that Kubernetes can tell that it is not root.
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8080
HEALTHCHECK CMD python -c "import os, urllib.request as r; r.urlopen('http://127.0.0.1:%s/healthz' % os.environ['PORT'], timeout=5)"
ENTRYPOINT ["headbound"]
CMD ["serve"]
