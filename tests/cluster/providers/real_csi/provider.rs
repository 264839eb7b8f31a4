//! A provider for the Secrets Store CSI driver that serves the files of a local folder.

use std::path::Path;

use bytes::{BufMut, Bytes};
use h2::RecvStream;
use h2::server::SendResponse;
use prost::Message;
use sha2::{Digest, Sha256};

use crate::support::*;

#[derive(Message)]
struct MountRequest {
    /// The parameters of the SecretProviderClass, as JSON.
    #[prost(string, tag = "1")]
    attributes: String,
}

#[derive(Message)]
struct MountResponse {
    #[prost(message, repeated, tag = "1")]
    versions: Vec<ObjectVersion>,
    #[prost(message, repeated, tag = "3")]
    files: Vec<File>,
}

#[derive(Message)]
struct ObjectVersion {
    #[prost(string, tag = "1")]
    id: String,
    #[prost(string, tag = "2")]
    version: String,
}

#[derive(Message)]
struct File {
    #[prost(string, tag = "1")]
    path: String,
    #[prost(int32, tag = "2")]
    mode: i32,
    #[prost(bytes = "vec", tag = "3")]
    contents: Vec<u8>,
}

/// Answers the driver's gRPC calls on `socket`, for as long as this process runs.
pub fn serve(socket: &Path) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let listener = runtime.block_on(async { tokio::net::UnixListener::bind(socket).unwrap() });
    let accept = async move {
        while let Ok((stream, _)) = listener.accept().await {
            let mut connection = h2::server::handshake(stream).await.unwrap();
            while let Some(Ok((request, respond))) = connection.accept().await {
                tokio::spawn(answer(request.into_body(), respond));
            }
        }
    };
    std::thread::spawn(move || runtime.block_on(accept));
}

/// A gRPC message comes after one byte of flags and four of length.
async fn answer(mut request: RecvStream, mut respond: SendResponse<Bytes>) {
    let mut received = Vec::new();
    while let Some(Ok(chunk)) = request.data().await {
        request.flow_control().release_capacity(chunk.len()).unwrap();
        received.extend(chunk);
    }
    let parameters: Value = serde_json::from_str(&MountRequest::decode(&received[5..]).unwrap().attributes).unwrap();
    let message = mount(parameters.text("/folder"));
    let mut framed = vec![0];
    framed.put_u32(message.encoded_len().try_into().unwrap());
    message.encode(&mut framed).unwrap();

    let head = ::http::Response::builder().header("content-type", "application/grpc").body(()).unwrap();
    let mut body = respond.send_response(head, false).unwrap();
    body.send_data(framed.into(), false).unwrap();
    body.send_trailers([("grpc-status".parse().unwrap(), 0.into())].into_iter().collect()).unwrap();
}

fn mount(folder: &str) -> MountResponse {
    let mut response = MountResponse::default();
    for entry in std::fs::read_dir(folder).unwrap().flatten() {
        let (name, contents) = (entry.file_name().into_string().unwrap(), std::fs::read(entry.path()).unwrap());
        response.versions.push(ObjectVersion { id: name.clone(), version: hex(&Sha256::digest(&contents)[..8]) });
        response.files.push(File { path: name, mode: 0o644, contents });
    }
    response
}
