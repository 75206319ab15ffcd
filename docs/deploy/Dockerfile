# From the top of the checkout: docker build -f docs/deploy/Dockerfile -t greenroom .
FROM python:3.11-slim-trixie AS build
RUN pip install --no-cache-dir uv
ENV UV_PROJECT_ENVIRONMENT=/opt/greenroom UV_PYTHON_DOWNLOADS=never UV_LINK_MODE=copy
WORKDIR /source
COPY pyproject.toml uv.lock README.md ./
RUN uv sync --frozen --no-dev --no-install-project
COPY blueprint blueprint
COPY chat_agent chat_agent
COPY evals evals
COPY static static
COPY templates templates
RUN uv sync --frozen --no-dev --no-editable

FROM python:3.11-slim-trixie
# The client is for `greenroom backup` and `restore`, and matches the servers in compose.yaml.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends postgresql-client-17 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 greenroom \
    && install --directory --owner greenroom /backups
COPY --from=build /opt/greenroom /opt/greenroom
ENV PATH=/opt/greenroom/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/greenroom
EXPOSE 8000
ENTRYPOINT ["greenroom"]
CMD ["web", "--host", "0.0.0.0"]
