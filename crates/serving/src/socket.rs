//! The socket that a server listens on, and its limit on open files.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::Context;
use rustix::net::sockopt::set_ipv6_v6only;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpSocket};

const BACKLOG: u32 = 1024;

/// As in Go, `0.0.0.0` and `::` both mean every address of both families.
pub async fn listen(address: SocketAddr) -> anyhow::Result<TcpListener> {
    let listener = if address.ip().is_unspecified() {
        listen_everywhere(address.port()).await
    } else {
        TcpListener::bind(address).await
    };
    listener.with_context(|| format!("cannot listen on {address}"))
}

async fn listen_everywhere(port: u16) -> io::Result<TcpListener> {
    match listen_on_both_families(port) {
        // The machine has no IPv6.
        Err(error) if error.kind() != io::ErrorKind::AddrInUse => {
            TcpListener::bind((Ipv4Addr::UNSPECIFIED, port)).await
        }
        outcome => outcome,
    }
}

fn listen_on_both_families(port: u16) -> io::Result<TcpListener> {
    let socket = TcpSocket::new_v6()?;
    set_ipv6_v6only(&socket, false)?;
    socket.set_reuseaddr(true)?;
    socket.bind((Ipv6Addr::UNSPECIFIED, port).into())?;
    socket.listen(BACKLOG)
}

/// Each connection takes a descriptor, and the usual soft limit is 1,024.
pub fn raise_file_limit() {
    let descriptors = getrlimit(Resource::Nofile);
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: descriptors.maximum, ..descriptors }) {
        tracing::warn!(%error, limit = descriptors.current, "cannot raise the limit on open files");
    }
}
