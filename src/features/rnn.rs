pub use super::lsa::Projection as Inference;

pub fn learn(
    _: &crate::data::corpus::Corpus,
    _: &crate::options::Options,
    _: &crate::job::Job,
) -> crate::error::Result<super::Features> {
    Err(crate::error::invalid!("rnn is not built yet"))
}
