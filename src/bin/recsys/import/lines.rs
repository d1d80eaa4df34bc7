//! A file as text, and as numbered lines, whatever its compression, encoding and line ends.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

pub const NOT_UTF8: &str = "this is not UTF-8 text; name its encoding, as in --encoding windows-1252";

/// The file's name in lower case, without `.gz`.
pub fn plain_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.strip_suffix(".gz").unwrap_or(&name).into()
}

pub fn extension(path: &Path) -> String {
    plain_name(path).rsplit_once('.').map_or("", |(_, extension)| extension).into()
}

/// UTF-8 passes through undecoded, so that a bad byte is an error later and not a replacement mark.
pub fn decoded<'a>(bytes: impl Read + 'a, path: &Path, encoding: Option<&'static Encoding>) -> impl Read + 'a {
    let gzipped = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
    let bytes: Box<dyn Read> = if gzipped { Box::new(MultiGzDecoder::new(bytes)) } else { Box::new(bytes) };
    DecodeReaderBytesBuilder::new()
        .encoding(encoding.filter(|&encoding| encoding != encoding_rs::UTF_8))
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bytes)
}

pub struct Lines<'a> {
    source: BufReader<Box<dyn Read + 'a>>,
    ahead: VecDeque<String>,
    /// The number of the line that `next` gave last.
    pub number: usize,
}

impl<'a> Lines<'a> {
    pub fn new(text: impl Read + 'a) -> Self {
        Self { source: BufReader::new(Box::new(text)), ahead: VecDeque::new(), number: 0 }
    }

    pub fn next(&mut self) -> Result<Option<String>> {
        if self.peek(1)?.next().is_some() {
            self.number += 1;
        }
        Ok(self.ahead.pop_front())
    }

    /// Up to `count` of the lines to come.
    pub fn peek(&mut self, count: usize) -> Result<impl Iterator<Item = &String>> {
        while self.ahead.len() < count && self.read_ahead()? {}
        Ok(self.ahead.iter().take(count))
    }

    /// The lines to come, until they hold at least so many bytes.
    pub fn peek_bytes(&mut self, bytes: usize) -> Result<impl Iterator<Item = &String>> {
        let mut held: usize = self.ahead.iter().map(String::len).sum();
        while held < bytes && self.read_ahead()? {
            held += self.ahead.back().map_or(0, String::len) + 1;
        }
        Ok(self.ahead.iter())
    }

    pub fn into_text(mut self) -> Result<String> {
        Ok(self.peek(usize::MAX)?.map(String::as_str).collect::<Vec<_>>().join("\n"))
    }

    fn read_ahead(&mut self) -> Result<bool> {
        let number = self.number + self.ahead.len() + 1;
        let Some(bytes) = self.read_line().with_context(|| format!("line {number}"))? else { return Ok(false) };
        // NUL is valid UTF-8, but no text starts with it.
        let starts_with_nul = number == 1 && bytes.iter().take(2).any(|&byte| byte == 0);
        match String::from_utf8(bytes) {
            Ok(line) if !starts_with_nul => self.ahead.push_back(line),
            _ => bail!("line {number}: {NOT_UTF8}"),
        }
        Ok(true)
    }

    /// The standard `read_line` would take a whole file whose lines end in `\r` as one.
    fn read_line(&mut self) -> std::io::Result<Option<Vec<u8>>> {
        let mut line = Vec::new();
        loop {
            let buffer = self.source.fill_buf()?;
            if buffer.is_empty() {
                return Ok(Some(line).filter(|line| !line.is_empty()));
            }
            let length = buffer.iter().position(|byte| matches!(byte, b'\n' | b'\r')).unwrap_or(buffer.len());
            let ending = buffer.get(length).copied();
            line.extend(&buffer[..length]);
            self.source.consume(length + usize::from(ending.is_some()));
            if ending == Some(b'\r') {
                match self.source.fill_buf()?.first() {
                    Some(b'\n') => self.source.consume(1),
                    // Of a text's `\r\n`, MySQL escapes only the second half.
                    Some(b'\\') => continue,
                    _ => {}
                }
            }
            if ending.is_some() {
                return Ok(Some(line));
            }
        }
    }
}
