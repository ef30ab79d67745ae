# Build from the repository's root: docker build -f deploy/Dockerfile -t kgserve .
FROM python:3.11-slim

# Numba's parallel kernels use OpenMP.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home kgserve \
    && install -d -o kgserve -g kgserve /data /cache

# The default build of torch on PyPI runs on CUDA and on the CPU, so one image serves every role.
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY kgserve kgserve
COPY model model
COPY service service
COPY worker worker
RUN pip install --no-cache-dir -c constraints.txt .

USER 10001
WORKDIR /home/kgserve
ENV KGSERVE_HOST=0.0.0.0 KGSERVE_DATA=/data NUMBA_CACHE_DIR=/cache
EXPOSE 8000
ENTRYPOINT ["kgserve"]
CMD ["serve"]
