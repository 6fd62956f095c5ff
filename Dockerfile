# The monitor as a service. docs/deployment.md says how to run it.
FROM python:3.12-slim AS build
COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
ARG EXTRAS=serve
RUN python -m venv /opt/eigenlens && /opt/eigenlens/bin/pip install --no-cache-dir "/source[${EXTRAS}]"

FROM python:3.12-slim
COPY --from=build /opt/eigenlens /opt/eigenlens
RUN useradd --create-home --uid 10001 eigenlens && install -d -o eigenlens /state
USER eigenlens
ENV PATH=/opt/eigenlens/bin:$PATH
VOLUME /state
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import http.client as h, sys; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["eigenlens", "monitor", "serve", "--host", "0.0.0.0", "--state", "/state/plant.state"]
CMD ["/models/plant.npz"]
