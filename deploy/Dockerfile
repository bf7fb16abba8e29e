# From the repository's root: docker build --file deploy/Dockerfile --tag warren .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked && mkdir /data

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /source/target/release/warren /warren
COPY --from=build --chown=nonroot:nonroot /data /data
VOLUME /data
EXPOSE 6443
ENTRYPOINT ["/warren"]
CMD ["start", "--root-directory=/data"]
