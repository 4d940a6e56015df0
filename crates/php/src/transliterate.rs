//! Any script to ASCII, by the conventions that Drupal follows.

use std::sync::LazyLock;

use any_ascii::any_ascii_char;
use deunicode::deunicode_char;
use mig_core::Text;

/// Where Drupal's spelling differs from `deunicode`'s: characters, and what each becomes.
/// A capital Greek or Cyrillic letter is its small letter's spelling in capitals.
#[rustfmt::skip]
const SPELLINGS: &[(&str, &str)] = &[
    ("©", "(C)"), ("®", "(R)"), ("™", "(tm)"), ("℠", "(sm)"), ("℗", "(p)"), ("€", "EU"),
    ("¼", " 1/4"), ("½", " 1/2"), ("¾", " 3/4"), ("\u{ad}—―", "-"), ("·", ":"), ("×", "*"),
    ("″〝〞", "\""), ("µ", "m"), ("Þ", "TH"), ("ẞ", "SS"), ("Ŋ", "N"), ("ŋњ", "n"), ("ĸ", "q"),
    ("ηήї", "i"), ("υύϋΰйئى", "y"), ("φ", "f"), ("χחح", "h"), ("ξ", "x"), ("ѐє", "e"), ("ё", "yo"),
    ("ю", "yu"), ("я", "ya"), ("цћ", "c"), ("ђџض", "d"), ("ѓґ", "g"), ("ѕץצظ", "z"), ("љ", "l"),
    ("ќ", "k"), ("ъьאء・", ""), ("וؤ", "w"), ("שص", "s"), ("أإا", "a"), ("ةط", "t"), ("غ", "gh"),
    ("〇", "ling"), ("をヲ", "wo"), ("ゐヰ", "wi"), ("ゑヱ", "we"), ("\u{200b}", " "),
    ("、､，", ","), ("。｡．", "."), ("〉", ">"), ("》", ">>"), ("〕｣", "]"), ("⁅", "["), ("⁆", "]"),
    ("\u{fffc}\u{fffd}", ""), ("ғ", "g"), ("ҙ", "z"),
];

/// Kana that lose their voicing mark, which makes them the character one or two before.
const VOICED: &str = "がぎぐげござじずぜぞだぢづでどばびぶべぼ";
const HALF_VOICED: &str = "ぱぴぷぺぽ";
const SMALL_KANA: &str = "ぁぃぅぇぉっゃゅょゎ";

/// The three parts of a Hangul syllable, in Unicode's order and the Revised Romanization.
const HANGUL: [&str; 3] = [
    "g,kk,n,d,tt,l,m,b,pp,s,ss,,j,jj,ch,k,t,p,h",
    "a,ae,ya,yae,eo,e,yeo,ye,o,wa,wae,oe,yo,u,wo,we,wi,yu,eu,ui,i",
    ",g,kk,gs,n,nj,nh,d,l,lg,lm,lb,ls,lt,lp,lh,m,b,bs,s,ss,ng,j,ch,k,t,p,h",
];

/// `text` in ASCII, with `unknown` for each character that has no spelling, such as an emoji.
pub fn transliterate(text: &str, unknown: &str) -> Text {
    let mut out = Text::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = rest.bytes().position(|byte| !byte.is_ascii()) {
        out.push_str(&rest[..at]);
        let mut characters = rest[at..].chars();
        characters.next().into_iter().for_each(|character| spell(character, unknown, &mut out));
        rest = characters.as_str();
    }
    out.push_str(rest);
    out
}

fn spell(character: char, unknown: &str, out: &mut Text) {
    static EXCEPTIONS: LazyLock<foldhash::HashMap<char, &str>> = LazyLock::new(|| {
        SPELLINGS.iter().flat_map(|&(from, to)| from.chars().map(move |one| (one, to))).collect()
    });
    if let Some(spelling) = EXCEPTIONS.get(&character) {
        return out.push_str(spelling);
    }
    let start = out.len();
    match character {
        '\u{386}'..='\u{52f}' if character.to_lowercase().ne([character]) => {
            character.to_lowercase().for_each(|small| spell(small, unknown, out));
            out[start..].make_ascii_uppercase();
        }
        'ぁ'..='ん' => spell_hiragana(character, out),
        'ァ'..='ン' => spell_hiragana(before(character, 'ァ' as u32 - 'ぁ' as u32), out),
        '\u{3400}'..='\u{9fff}' if !any_ascii_char(character).is_empty() => {
            out.push_str(any_ascii_char(character));
            out[start..].make_ascii_lowercase();
        }
        '가'..='힣' => {
            let index = character as usize - '가' as usize;
            let parts = HANGUL.iter().zip([index / 588, index / 28 % 21, index % 28]);
            out.extend(parts.filter_map(|(names, index)| names.split(',').nth(index)));
        }
        // `deunicode` gives pictures their names.
        '☀'..='☓' | '☙'..='♱' | '✁'..='➾' => {}
        '\u{2600}'..='\u{27bf}' | '\u{2b00}'..='\u{2bff}' | '\u{10000}'.. => out.push_str(unknown),
        _ => out.push_str(deunicode_char(character).unwrap_or(unknown)),
    }
}

fn spell_hiragana(kana: char, out: &mut Text) {
    let plain = if SMALL_KANA.contains(kana) {
        out.push('~');
        char::from_u32(kana as u32 + 1).unwrap_or(kana)
    } else {
        before(kana, u32::from(VOICED.contains(kana)) + 2 * u32::from(HALF_VOICED.contains(kana)))
    };
    out.push_str(any_ascii_char(plain));
}

fn before(character: char, distance: u32) -> char {
    char::from_u32(character as u32 - distance).unwrap_or(character)
}
