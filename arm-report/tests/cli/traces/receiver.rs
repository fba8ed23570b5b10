//! An OTLP/HTTP receiver on loopback, which answers as it is told.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc;
use std::time::Instant;

pub enum Answer {
    /// The status and any headers, and the body.
    With(String, Vec<u8>),
    HangUp,
    /// Nothing, until the sender gives up.
    Stall,
}

impl Answer {
    pub fn empty(head: &str) -> Self {
        Self::With(head.to_owned(), Vec::new())
    }

    pub fn protobuf(status: &str, body: &impl prost::Message) -> Self {
        let head = format!("{status}\r\ncontent-type: application/x-protobuf");
        Self::With(head, body.encode_to_vec())
    }
}

pub struct Request {
    pub head: String,
    pub body: Vec<u8>,
    pub time: Instant,
}

pub struct Receiver {
    pub address: SocketAddr,
    requests: mpsc::Receiver<Request>,
}

impl Receiver {
    /// Gives these answers, and then takes everything.
    pub fn start(answers: impl IntoIterator<Item = Answer, IntoIter: Send + 'static>) -> Self {
        Self::behind(|stream| stream, answers)
    }

    /// The same, with `wrap` around each connection.
    pub fn behind<S: Read + Write>(
        wrap: impl Fn(TcpStream) -> S + Send + 'static,
        answers: impl IntoIterator<Item = Answer, IntoIter: Send + 'static>,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, mut answers) = (listener.local_addr().unwrap(), answers.into_iter());
        let (sender, requests) = mpsc::channel();
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                let mut stream = BufReader::new(wrap(stream.unwrap()));
                while let Some(request) = read_request(&mut stream) {
                    sender.send(request).unwrap();
                    match answers.next().unwrap_or_else(|| Answer::empty("200 OK")) {
                        Answer::With(head, body) => {
                            let length = body.len();
                            let head =
                                format!("HTTP/1.1 {head}\r\ncontent-length: {length}\r\n\r\n");
                            stream.get_mut().write_all(&[head.as_bytes(), &body].concat()).unwrap();
                        }
                        Answer::HangUp => break,
                        Answer::Stall => _ = io::copy(&mut stream, &mut io::sink()),
                    }
                }
            }
        });
        Self { address, requests }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.try_iter().collect()
    }
}

fn read_request(stream: &mut impl BufRead) -> Option<Request> {
    let lines = stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let head: String = lines.map(|line| line + "\n").collect();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "))?;
    let mut body = vec![0; length.parse().unwrap()];
    stream.read_exact(&mut body).ok()?;
    Some(Request { head, body, time: Instant::now() })
}
