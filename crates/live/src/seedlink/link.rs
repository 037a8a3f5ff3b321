//! One connection: commands and their answers, and then packets.

use std::{
    io::{self, BufRead, BufReader, ErrorKind, Read, Write},
    net::{TcpStream, ToSocketAddrs},
    time::Duration,
};

use super::SeedLinkPacket;
use crate::wall_time;

/// After this long a quiet server is asked whether it is there, and after as long again it is given up.
const SILENCE: Duration = Duration::from_secs(15);
const LONGEST_ANSWER: u64 = 1024;
const LONGEST_PAYLOAD: u32 = 1 << 20;
/// The size of every record in version 3, and where it names its station and network.
const RECORD_BYTES: usize = 512;
const CODES: [std::ops::Range<usize>; 2] = [18..20, 8..13];

pub(super) struct Link {
    stream: BufReader<TcpStream>,
    pub is_version_4: bool,
    was_asked: bool,
}

fn invalid(cause: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, cause)
}

impl Link {
    /// Connects, and agrees on the newest version that both sides know.
    pub fn open(server: &str) -> io::Result<Self> {
        let mut connected = Err(invalid("it has no address"));
        for address in server.to_socket_addrs()? {
            connected = connected.or_else(|_| TcpStream::connect_timeout(&address, SILENCE));
        }
        let stream = connected?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(SILENCE))?;
        stream.set_write_timeout(Some(SILENCE))?;
        let mut link = Self { stream: BufReader::new(stream), is_version_4: false, was_asked: false };
        link.send("HELLO")?;
        let version = link.answer()?;
        if !version.to_ascii_lowercase().starts_with("seedlink") {
            return Err(invalid("it does not speak SeedLink"));
        }
        link.answer()?;
        link.is_version_4 = version.contains("SLPROTO:4.") && link.accepts("SLPROTO 4.0")?;
        Ok(link)
    }

    pub fn send(&mut self, command: &str) -> io::Result<()> {
        self.stream.get_mut().write_all(format!("{command}\r\n").as_bytes())
    }

    fn answer(&mut self) -> io::Result<String> {
        let mut line = Vec::new();
        match (&mut self.stream).take(LONGEST_ANSWER).read_until(b'\n', &mut line) {
            Ok(0) => Err(invalid("it hung up")),
            Ok(_) => Ok(String::from_utf8_lossy(&line).into_owned()),
            Err(cause) if is_silence(&cause) => Err(invalid("it does not answer")),
            Err(cause) => Err(cause),
        }
    }

    pub fn accepts(&mut self, command: &str) -> io::Result<bool> {
        self.send(command)?;
        Ok(self.answer()?.starts_with("OK"))
    }

    fn bytes<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.stream.read_exact(&mut bytes).map(|()| bytes)
    }

    fn vector(&mut self, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.stream.read_exact(&mut bytes).map(|()| bytes)
    }

    /// The next record, or `None` after a silence or a packet of another kind.
    pub fn next_packet(&mut self) -> io::Result<Option<SeedLinkPacket>> {
        match self.stream.fill_buf() {
            Ok([]) => return Err(invalid("the server hung up")),
            Ok(_) => self.was_asked = false,
            Err(cause) if cause.kind() == ErrorKind::Interrupted => return Ok(None),
            Err(cause) if !is_silence(&cause) => return Err(cause),
            Err(_) if self.was_asked => return Err(invalid("the server has fallen silent")),
            Err(_) => {
                self.was_asked = true;
                return self.send("INFO ID").map(|()| None);
            }
        }
        let packet = match &self.bytes()? {
            b"SL" => self.version_3(),
            b"SE" => self.version_4(),
            b"EN" => Err(invalid("the server has ended the transfer")),
            b"ER" => Err(invalid("the server reports an error")),
            _ => Err(invalid("the server sent something that is not a SeedLink packet")),
        };
        Ok(packet?.map(|(station, sequence, record)| SeedLinkPacket {
            station,
            sequence,
            record,
            received: wall_time(),
        }))
    }

    fn version_3(&mut self) -> io::Result<Option<(String, u64, Vec<u8>)>> {
        let (header, record) = (self.bytes::<6>()?, self.vector(RECORD_BYTES)?);
        // The answer to INFO has that word where data has its number.
        let sequence = str::from_utf8(&header).ok().and_then(|digits| u64::from_str_radix(digits, 16).ok());
        let station = CODES.map(|at| String::from_utf8_lossy(record[at].trim_ascii()).into_owned()).join("_");
        Ok(sequence.map(|sequence| (station, sequence, record)))
    }

    fn version_4(&mut self) -> io::Result<Option<(String, u64, Vec<u8>)>> {
        let [format, _] = self.bytes()?;
        let (length, sequence) = (u32::from_le_bytes(self.bytes()?), u64::from_le_bytes(self.bytes()?));
        if length > LONGEST_PAYLOAD {
            return Err(invalid("the server sent a packet of more than 1 MiB"));
        }
        let [station_length] = self.bytes()?;
        let station = String::from_utf8_lossy(&self.vector(station_length.into())?).into_owned();
        let record = self.vector(length as usize)?;
        Ok(matches!(format, b'2' | b'3').then_some((station, sequence, record)))
    }
}

fn is_silence(cause: &io::Error) -> bool {
    matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut)
}
