FROM python:3.11-slim-trixie AS build
# Add semantic for semantic maps: --build-arg EXTRAS=oidc,semantic
ARG EXTRAS=oidc
WORKDIR /source
COPY requirements.txt .
RUN python -m venv /opt/levers
RUN /opt/levers/bin/pip install --no-cache-dir --no-deps -r requirements.txt
COPY . .
# The extras are pinned only in the longer list. As constraints, it installs nothing by itself.
RUN /opt/levers/bin/pip install --no-cache-dir -c requirements-dev.txt ".[$EXTRAS]"

FROM python:3.11-slim-trixie
# For `backup` and `restore`. It is version 17, and cannot dump a newer server.
RUN apt-get update \
    && apt-get install -y --no-install-recommends postgresql-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home levers \
    && install -d -o levers -g levers -m 700 /data
COPY --from=build /opt/levers /opt/levers
ENV PATH=/opt/levers/bin:$PATH LEVERS_DATA_DIR=/data PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/levers
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/healthz'); assert c.getresponse().status == 200"]
ENTRYPOINT ["symfonic-levers"]
# Every address of the container. Who can reach it depends on how the port is published.
CMD ["serve", "--host", "0.0.0.0"]
