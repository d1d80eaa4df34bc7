use super::{imported, refused};

#[test]
fn long_numbers_stay_as_they_were_written() {
    let file = r#"{"id": 123456789012345678901, "text": "a"}
                  {"id": 123456789012345678902, "text": "b"}
                  {"id": -9223372036854775809, "text": "c"}"#;
    let rows = "123456789012345678901||a\n123456789012345678902||b\n-9223372036854775809||c";
    assert_eq!(imported("documents", "d.jsonl", file, &[]), rows);
}

#[test]
fn one_array_is_read_however_it_is_laid_out() {
    let array = serde_json::json!([{"id": 1, "text": "a ] }"}, {"id": 2, "text": "b"}]);
    let wrapped = serde_json::json!({"page": 1, "posts": array});
    for file in [array.to_string(), format!("{array:#}"), format!("\u{feff}\r\n{array:#}\r\n"), format!("{wrapped:#}")]
    {
        for name in ["d.json", "d.txt"] {
            assert_eq!(imported("documents", name, &file, &[]), "1||a ] }\n2||b", "{file}");
        }
    }
    refused("documents", "d.json", "[\n{\"id\": 1, \"text\": \"a\"},\n", "line 3: the file ends before its array");
    assert_eq!(imported("documents", "d.json", "[]", &[]), "");
    refused("documents", "d.json", "[\n[1, 2]]", "line 2: expected one whole JSON object");
}

const WORDPRESS: &str = r#"[{
    "id": 7, "slug": "rye", "date": "2024-01-31T10:00:00",
    "title": {"rendered": "Rye &#038; spelt"},
    "content": {"rendered": "<p>A dark</p>\n<p>loaf.</p>", "protected": false},
    "_embedded": {"author": [{"id": 3, "name": "Ann"}], "terms": [{"name": "bread"}, {"name": "rye"}]}
}]"#;

#[test]
fn wordpress_gives_the_text_of_what_it_rendered() {
    assert_eq!(imported("documents", "posts.json", WORDPRESS, &[]), "7|Rye & spelt|A dark loaf.");
    let paths = ["-c", "title=title.rendered", "-c", "text=content.rendered"];
    assert_eq!(imported("documents", "posts.json", WORDPRESS, &paths), "7|Rye & spelt|A dark loaf.");
}

#[test]
fn a_column_may_be_a_path() {
    assert_eq!(imported("labels", "p.json", WORDPRESS, &["-c", "label=_embedded.terms.name"]), "7|bread\n7|rye");
    assert_eq!(imported("labels", "p.json", WORDPRESS, &["-c", "label=_embedded.author.0.name"]), "7|Ann");
    let nested = r#"{"actor": {"login": "ann"}, "item": {"$oid": "65ba"}, "user.id": "dotted"}"#;
    assert_eq!(imported("events", "e.jsonl", nested, &["-c", "user=actor.login"]), "ann|65ba||||");
    assert_eq!(imported("events", "e.jsonl", nested, &["-c", "user=user.id"]), "dotted|65ba||||");
}

#[test]
fn an_object_is_never_stored_as_raw_json() {
    let file = r#"{"id": 1, "title": {"en": "Rye", "fr": "Seigle"}, "text": "a"}"#;
    refused("documents", "d.jsonl", file, "line 1: \"title\" holds an object; name a part of it");
    assert_eq!(imported("documents", "d.jsonl", file, &["-c", "title=title.fr"]), "1|Seigle|a");
}

#[test]
fn what_only_looks_like_json_is_refused_by_its_cause() {
    for (line, cause) in [
        (r#"{"user": "ann", "item": "a", "amount": NaN}"#, ", but line 1 is not JSON; look for NaN"),
        (r#"{"user": "ann", "item": "a",}"#, ", but line 1 is not JSON"),
        ("// exported today", ", and found a comment"),
    ] {
        let expected = "line 1: expected one whole JSON object on each line, or one array of objects";
        refused("events", "e.jsonl", line, &format!("{expected}{cause}"));
    }
}
