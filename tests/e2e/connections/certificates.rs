//! What holds for a certificate beside its chain: its holder must have the key, and its time runs out.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use bytes::Bytes;
use http_body_util::Full;
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, RootCertStore, ServerConfig, SupportedProtocolVersion};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use warren_harness::{Server, eventually};
use warren_net::{ClientTls, ProxyChoice, Transport};

use crate::identity::who;
use crate::support::{Certified, Files, Https, Shape, certified, warren};

/// It signs with the key of `holder`, whether or not that is the certificate's.
fn presenting(certificate: &Certified, holder: &Certified) -> Result<Arc<SingleCertAndKey>> {
    let key = aws_lc_rs::sign::any_supported_type(&PrivatePkcs8KeyDer::from(holder.key.serialize_der()).into())?;
    Ok(Arc::new(CertifiedKey::new(vec![certificate.der.clone().into()], key).into()))
}

async fn status_line(
    server: &Server,
    root: &Certified,
    version: &'static SupportedProtocolVersion,
    identity: Arc<SingleCertAndKey>,
) -> Result<String> {
    let mut roots = RootCertStore::empty();
    roots.add(root.der.clone().into())?;
    let config = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into());
    let config = config.with_protocol_versions(&[version])?.with_root_certificates(roots);
    let tls = TlsConnector::from(Arc::new(config.with_client_cert_resolver(identity)));
    let tcp = TcpStream::connect(("127.0.0.1", server.port())).await?;
    let mut stream = BufReader::new(tls.connect("127.0.0.1".try_into()?, tcp).await?);
    stream.write_all(b"GET /clusters/root/api HTTP/1.1\r\nHost: server\r\n\r\n").await?;
    stream.flush().await?;
    let mut line = String::new();
    stream.read_line(&mut line).await?;
    Ok(line)
}

#[tokio::test]
async fn a_user_needs_the_key_of_its_certificate() -> Result<()> {
    let (files, root) = (Files::new(), Shape::authority("root").signed_by(None));
    let serving = Shape::leaf("server").signed_by(Some(&root)).pair();
    let launch = warren().flags([
        files.flag("client-ca-file", root.pem()),
        files.flag("tls-cert-file", serving.certificate + &root.pem()),
        files.flag("tls-private-key-file", serving.key),
    ]);
    let server = launch.start().await?;
    for shape in [Shape::version_1("ann"), Shape::marked_as_authority("ann")] {
        let (ann, thief) = (shape.signed_by(Some(&root)), shape.signed_by(None));
        for version in [&TLS12, &TLS13] {
            assert_eq!(status_line(&server, &root, version, presenting(&ann, &ann)?).await?, "HTTP/1.1 200 OK\r\n");
            let stolen = status_line(&server, &root, version, presenting(&ann, &thief)?).await;
            assert_eq!(stolen.unwrap_or_default(), "", "the handshake must fail");
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_server_needs_the_key_of_its_certificate() -> Result<()> {
    let [own, thief] = [(); 2].map(|()| Shape::marked_as_authority("server").signed_by(None));
    let client =
        Transport::new(&ClientTls { authorities: own.pem().into(), ..ClientTls::default() }, ProxyChoice::None)?;
    for version in [&TLS12, &TLS13] {
        for (holder, refusal) in [(&own, None), (&thief, Some("invalid peer certificate: BadSignature"))] {
            let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
            let config = config.with_protocol_versions(&[version])?.with_no_client_auth();
            let acceptor = Arc::new(config.with_cert_resolver(presenting(&own, holder)?)).into();
            let respond = |_, _, _| std::future::ready(http::Response::new(Full::default()));
            let server = Https::start_with(acceptor, "127.0.0.1", respond).await?;
            let outcome = client.send(http::Request::get(&server.url).body(Bytes::new())?).await;
            assert_eq!(outcome.err().map(|error| error.cause).as_deref(), refusal);
        }
    }
    Ok(())
}

#[tokio::test]
async fn an_open_connection_counts_no_longer_than_its_intermediate() -> Result<()> {
    let (files, root) = (Files::new(), Shape::authority("root").signed_by(None));
    let server = warren().flags([files.flag("client-ca-file", root.pem())]).start().await?;
    let ann = eventually("a brief intermediate to arrive in time", async || {
        let brief = Shape { not_after: SystemTime::now() + Duration::from_secs(3), ..Shape::authority("brief") };
        let brief = brief.signed_by(Some(&root));
        let mut pair = Shape::leaf("ann").signed_by(Some(&brief)).pair();
        pair.certificate += &brief.pem();
        let ann = certified(&server, &pair).await?;
        ensure!(who(&ann).await?["username"] == "ann");
        Ok(ann)
    })
    .await?;
    eventually("its end", async || ann.get("/api").await?.expect(401).map(drop)).await
}
