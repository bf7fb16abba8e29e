//! Output for people.

use anyhow::Result;

/// Text that others wrote, made safe for a terminal.
pub fn plain(text: &str) -> String {
    let shown = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
    text.chars().map(shown).collect()
}

pub fn table<const N: usize>(rows: &[[String; N]]) -> Result<()> {
    let rows: Vec<[String; N]> = rows.iter().map(|row| row.each_ref().map(|cell| plain(cell))).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count() + 3).max().unwrap_or(0));
    for row in &rows {
        let padded =
            row.iter().zip(widths).map(|(cell, width)| cell.clone() + &" ".repeat(width - cell.chars().count()));
        say!("{}", padded.collect::<String>().trim_end())?;
    }
    Ok(())
}

#[test]
fn control_characters_are_spelled_out() {
    assert_eq!(plain("é\u{1b}[2J\n\"a\""), "é\\u{1b}[2J\\n\"a\"");
}
