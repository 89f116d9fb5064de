pub fn check(_: &[String], _: &crate::args::Options) -> crate::Outcome {
    Ok(())
}
