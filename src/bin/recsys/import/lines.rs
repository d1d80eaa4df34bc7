//! A file as numbered lines of text, whatever its compression, encoding and line ends.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

pub struct Lines<'a> {
    source: Box<dyn BufRead + 'a>,
    ahead: VecDeque<String>,
    /// The number of the line that `next` gave last.
    pub number: usize,
}

impl<'a> Lines<'a> {
    pub fn new(bytes: impl Read + 'a, path: &Path, encoding: Option<&'static Encoding>) -> Self {
        let gzipped = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
        let bytes: Box<dyn Read> = if gzipped { Box::new(MultiGzDecoder::new(bytes)) } else { Box::new(bytes) };
        // UTF-8 passes through undecoded, so that a bad byte is an error below and not a replacement mark.
        let text = DecodeReaderBytesBuilder::new()
            .encoding(encoding.filter(|&encoding| encoding != encoding_rs::UTF_8))
            .bom_override(true)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes);
        Self { source: Box::new(BufReader::with_capacity(1 << 16, text)), ahead: VecDeque::new(), number: 0 }
    }

    pub fn next(&mut self) -> Result<Option<String>> {
        if self.peek(1)?.next().is_some() {
            self.number += 1;
        }
        Ok(self.ahead.pop_front())
    }

    /// Up to `count` of the lines to come.
    pub fn peek(&mut self, count: usize) -> Result<impl Iterator<Item = &String>> {
        while self.ahead.len() < count {
            let mut line = String::new();
            let number = self.number + self.ahead.len() + 1;
            let read = self.source.read_line(&mut line);
            // NUL is valid UTF-8, but no text starts with it.
            let starts_with_nul = number == 1 && line.bytes().take(2).any(|byte| byte == 0);
            if starts_with_nul || read.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::InvalidData) {
                bail!("line {number}: this is not UTF-8 text; name its encoding, as in --encoding windows-1252");
            }
            if read.with_context(|| format!("line {number}"))? == 0 {
                break;
            }
            let line = line.strip_suffix('\n').unwrap_or(&line);
            self.ahead.extend(line.strip_suffix('\r').unwrap_or(line).split('\r').map(String::from));
        }
        Ok(self.ahead.iter().take(count))
    }

    pub fn into_text(mut self) -> Result<String> {
        Ok(self.peek(usize::MAX)?.map(String::as_str).collect::<Vec<_>>().join("\n"))
    }
}
