//! The body of a response: all at once, or piece by piece from a thread.

use std::pin::Pin;
use std::sync::mpsc;
use std::task::{Context, Poll, ready};
use std::{fmt, io, mem};

use bytes::Bytes;
use http::HeaderValue;
use http::header::CONTENT_TYPE;
use http_body::{Frame, SizeHint};
use tokio::sync::mpsc::UnboundedReceiver;

/// The body of a response of the [`Service`](super::Service).
///
/// A download that fails midway ends with an error, at which a server breaks off the response.
pub struct Body(BodyState);

enum BodyState {
    Whole(Bytes),
    /// The body acknowledges each piece through `acks`, and the sender waits for that. This bounds
    /// the bytes in flight.
    Streaming {
        pieces: UnboundedReceiver<BodyPiece>,
        acks: mpsc::Sender<()>,
    },
    Failing(io::Error),
}

pub(super) enum BodyPiece {
    Data(Bytes),
    End(io::Result<()>),
}

impl Body {
    pub(super) fn whole(bytes: impl Into<Bytes>) -> Self {
        Self(BodyState::Whole(bytes.into()))
    }

    pub(super) fn streaming(pieces: UnboundedReceiver<BodyPiece>, acks: mpsc::Sender<()>) -> Self {
        Self(BodyState::Streaming { pieces, acks })
    }

    pub(super) fn into_response(self, content_type: &'static str) -> super::Response {
        let mut response = super::Response::new(self);
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
        response
    }
}

impl http_body::Body for Body {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        if let BodyState::Streaming { pieces, acks } = &mut self.0 {
            let cut_short = || BodyPiece::End(Err(io::ErrorKind::UnexpectedEof.into()));
            match ready!(pieces.poll_recv(cx)).unwrap_or_else(cut_short) {
                BodyPiece::Data(data) => {
                    _ = acks.send(());
                    return Poll::Ready(Some(Ok(Frame::data(data))));
                }
                BodyPiece::End(Ok(())) => self.0 = BodyState::Whole(Bytes::new()),
                BodyPiece::End(Err(error)) => {
                    // At the error a server drops what it has buffered, so let it flush first.
                    self.0 = BodyState::Failing(error);
                    cx.waker().wake_by_ref();
                    return Poll::Pending;
                }
            }
        }
        Poll::Ready(match mem::replace(&mut self.0, BodyState::Whole(Bytes::new())) {
            BodyState::Whole(bytes) if !bytes.is_empty() => Some(Ok(Frame::data(bytes))),
            BodyState::Failing(error) => Some(Err(error)),
            _ => None,
        })
    }

    fn is_end_stream(&self) -> bool {
        matches!(&self.0, BodyState::Whole(bytes) if bytes.is_empty())
    }

    fn size_hint(&self) -> SizeHint {
        match &self.0 {
            BodyState::Whole(bytes) => SizeHint::with_exact(bytes.len() as u64),
            _ => SizeHint::new(),
        }
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Body").finish_non_exhaustive()
    }
}
