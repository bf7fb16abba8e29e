//! Stands in for `tonic-prost-build`, which runs `protoc`. It offers only the three calls that the build script of
//! the pinned etcd-client makes, and parses the `.proto` files in Rust.

use std::error::Error;

use tonic_build::{CodeGenBuilder, manual};

pub struct Builder;

pub fn configure() -> Builder {
    Builder
}

impl Builder {
    pub fn build_server(self, server: bool) -> Self {
        assert!(!server, "only clients are generated");
        self
    }

    pub fn compile_protos(self, files: &[&str], includes: &[&str]) -> Result<(), Box<dyn Error>> {
        let descriptors = protox::compile(files, includes)?;
        Ok(prost_build::Config::new().service_generator(Box::new(Clients)).compile_fds(descriptors)?)
    }
}

struct Clients;

impl prost_build::ServiceGenerator for Clients {
    fn generate(&mut self, service: prost_build::Service, out: &mut String) {
        let mut client = manual::Service::builder().name(&service.proto_name).package(&service.package);
        for method in &service.methods {
            let mut call = manual::Method::builder()
                .name(&method.name)
                .route_name(&method.proto_name)
                .input_type(format!("super::{}", method.input_type))
                .output_type(format!("super::{}", method.output_type))
                .codec_path("tonic_prost::ProstCodec");
            if method.client_streaming {
                call = call.client_streaming();
            }
            if method.server_streaming {
                call = call.server_streaming();
            }
            client = client.method(call.build());
        }
        let code = CodeGenBuilder::new().build_transport(true).generate_client(&client.build(), "").to_string();
        // The routes need the name as the .proto file spells it ("KV"), and etcd-client the Rust spelling elsewhere.
        let code = code.replace(&format!("{}Client", service.proto_name), &format!("{}Client", service.name));
        out.push_str(&code.replace("k_v_client", "kv_client"));
    }
}
