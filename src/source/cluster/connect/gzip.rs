//! Unpacks a compressed answer as it arrives.

use std::io::{self, Write};

use flate2::write::MultiGzDecoder;
use futures::stream;
use http::Response;
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Bytes, Frame, Incoming};

pub type PlainBody = UnsyncBoxBody<Bytes, io::Error>;

/// `None` once the answer has ended.
type Unpacking = Option<(Incoming, MultiGzDecoder<Vec<u8>>)>;

pub fn unpack(answer: Response<Incoming>) -> Response<PlainBody> {
    let (mut head, body) = answer.into_parts();
    if head.headers.get(CONTENT_ENCODING).is_none_or(|encoding| encoding != "gzip") {
        return Response::from_parts(head, body.map_err(io::Error::other).boxed_unsync());
    }
    head.headers.remove(CONTENT_ENCODING);
    head.headers.remove(CONTENT_LENGTH);
    let frames = stream::try_unfold(Some((body, MultiGzDecoder::new(Vec::new()))), next_frame);
    Response::from_parts(head, StreamBody::new(frames).boxed_unsync())
}

async fn next_frame(unpacking: Unpacking) -> io::Result<Option<(Frame<Bytes>, Unpacking)>> {
    let Some((mut body, mut decoder)) = unpacking else { return Ok(None) };
    let Some(frame) = body.frame().await else {
        // This checks the checksum, so an answer that was cut short is an error.
        return Ok(Some((Frame::data(decoder.finish()?.into()), None)));
    };
    if let Some(packed) = frame.map_err(io::Error::other)?.data_ref() {
        decoder.write_all(packed)?;
        decoder.flush()?;
    }
    let plain = std::mem::take(decoder.get_mut());
    Ok(Some((Frame::data(plain.into()), Some((body, decoder)))))
}
