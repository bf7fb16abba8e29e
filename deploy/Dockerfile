# From the repository's root: docker build --file deploy/Dockerfile --tag warren .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked && mkdir /data /programs && cp target/release/warren /programs/ \
    && for name in kcp kcp-front-proxy; do ln -s warren /programs/$name; done

FROM gcr.io/distroless/cc-debian12:nonroot
# With the names that kcp's chart runs.
COPY --from=build /programs/ /
COPY --from=build --chown=nonroot:nonroot /data /data
VOLUME /data
EXPOSE 6443
ENTRYPOINT ["/warren"]
CMD ["start", "--root-directory=/data"]
