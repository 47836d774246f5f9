//! Measuring JSON before it is parsed, as a value takes hundreds of times the room of its text.

/// How often any of `marks` stands outside a string.
pub fn count_json_marks(json: &[u8], marks: &[u8]) -> usize {
    let (mut count, mut is_in_string, mut bytes) = (0, false, json.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' => _ = bytes.next(),
            _ => count += usize::from(!is_in_string && marks.contains(byte)),
        }
    }
    count
}

#[cfg(test)]
mod tests {
    #[test]
    fn marks_in_strings_are_text() {
        let json = br#"[{"a[": "\"[,", "b\\": [1, 2]}]"#;
        assert_eq!(super::count_json_marks(json, b"[{"), 3);
        assert_eq!(super::count_json_marks(json, b","), 2);
    }
}
