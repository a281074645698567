FROM python:3.14.8-slim-trixie

COPY requirements.txt requirements-extras.txt /source/
RUN pip install --no-cache-dir --requirement /source/requirements.txt --requirement /source/requirements-extras.txt
COPY . /source
RUN pip install --no-cache-dir --no-deps /source
RUN useradd --create-home --uid 1000 curvekin && install -d -m 700 -o curvekin -g curvekin /data /keys

# numba keeps compiled kernels beside their source unless told otherwise, and that is read-only.
ENV CURVEKIN_DATA=/data NUMBA_CACHE_DIR=/data/kernels CURVEKIN_DASK_KEY=/keys/dask.pem
# A container cannot tell who reaches its port, so it is a shared server and asks for a code.
ENV CURVEKIN_HOSTS=localhost
USER 1000:1000
WORKDIR /home/curvekin
VOLUME /data
EXPOSE 8050

HEALTHCHECK --start-period=60s CMD ["python", "-c", "from http.client import HTTPConnection as C; c = C('127.0.0.1', 8050, timeout=10); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["curvekin"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8050", "--no-browser"]
