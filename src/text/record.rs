//! One document in the forward index.
//!
//! A record is, in the codes of [`bits`](super::bits): the set of its words with their counts; the hash of its title;
//! the tokens of its title; and the first words of its text. Those two lists hold places in the set.

use xxhash_rust::xxh3::xxh3_64;

use super::bits::{Counted, Reader, Writer, summed};

/// The order of this many words is kept in all, which bounds what it adds to a large model.
const ORDERED_WORDS: usize = 8_000_000;
const LEAD: [usize; 2] = [32, 4096];

/// How many words at the start of each text keep their order.
pub fn lead(documents: usize) -> usize {
    (ORDERED_WORDS / documents.max(1)).clamp(LEAD[0], LEAD[1])
}

/// Tells apart titles whose words are the same, such as `Galaxy S9` and `Galaxy S9+`.
pub fn title_hash(title: &str) -> u16 {
    const LETTERS: usize = 1000;
    let letters = title.chars().filter(|c| !c.is_whitespace()).take(LETTERS).flat_map(char::to_lowercase);
    xxh3_64(letters.collect::<String>().as_bytes()) as u16
}

#[derive(Default)]
pub struct Record {
    /// Those of the title and of the text together, in order of number.
    pub words: Vec<Counted>,
    pub title_hash: u16,
    /// Places in `words`.
    pub title: Vec<u32>,
    /// The same, without stop words and compounds. Empty unless the record was read with it.
    pub lead: Vec<u32>,
}

impl Record {
    /// `tokens` start with the `title_length` of the title, and `lead` is drawn from the rest.
    pub fn new(tokens: &[u32], title_length: usize, title_hash: u16, lead: impl Iterator<Item = u32>) -> Self {
        let words = summed(tokens.iter().map(|&number| Counted { number, count: 1 }).collect());
        let place = |word: u32| words.partition_point(|each| each.number < word) as u32;
        let (title, lead) = (tokens[..title_length].iter().copied().map(place).collect(), lead.map(place).collect());
        Self { words, title_hash, title, lead }
    }

    /// The words at some places.
    pub fn spelled(&self, places: &[u32]) -> Vec<u32> {
        places.iter().map(|&at| self.words[at as usize].number).collect()
    }

    /// A document with no word takes no bytes.
    pub fn write(&self, bytes: &mut Vec<u8>) {
        if self.words.is_empty() {
            return;
        }
        let mut writer = Writer::new(bytes);
        writer.set(&self.words);
        writer.bits(self.title_hash.into(), u16::BITS);
        for places in [&self.title, &self.lead] {
            writer.number(places.len() as u32, 0);
            places.iter().for_each(|&place| writer.bits(place.into(), place_bits(&self.words)));
        }
        writer.finish();
    }

    /// `None` if the bytes are malformed, or name a word from `known_words` on.
    pub fn read(bytes: &[u8], known_words: usize, with_lead: bool) -> Option<Self> {
        if bytes.is_empty() {
            return Some(Self::default());
        }
        let mut reader = Reader::new(bytes);
        let (words, title_hash) = (reader.set(known_words)?, reader.bits(u16::BITS)? as u16);
        let mut places = || {
            let length = reader.length()?;
            let place = |_| Some(reader.bits(place_bits(&words))? as u32).filter(|&at| (at as usize) < words.len());
            (0..length).map(place).collect::<Option<Vec<u32>>>()
        };
        let (title, lead) = (places()?, if with_lead { places()? } else { Vec::new() });
        Some(Self { words, title_hash, title, lead })
    }
}

fn place_bits(words: &[Counted]) -> u32 {
    (words.len().max(2) - 1).ilog2() + 1
}
