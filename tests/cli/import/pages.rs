use super::{imported, refused};
use crate::Site;

#[test]
fn a_folder_gives_documents_and_labels() {
    let site = Site::new();
    site.write("posts/a.md", "---\r\nTitle: 'Rye: a loaf'\r\ntags: [bread, rye]\r\n---\r\nA **dark** [loaf](b.html) &amp; <b>more</b>.\r\n\r\n```\r\ncode\r\n```\r\n");
    site.write("posts/b/index.MD", "# Only a `heading`\n\nIf a < b, then\nstop.\n");
    site.write(
        "posts/c.markdown",
        "+++\nslug = \"tea\"\ntitle = \"Tea\"\n[taxonomies]\ntags = [\"drinks\"]\n+++\nSteep it.",
    );
    site.write(
        "posts/d.html",
        "<title>Café | My site</title><meta name=keywords content='drinks, coffee'><nav>Home</nav><p>Cookies\
         <main><h1>Caf&eacute;</h1><p>Gr<i>in</i>d<p>it<script>if (a<b) x('</p>')</script></main><footer>Bye</footer>",
    );
    site.write("posts/e.txt", "Notes\n\nPlain text.\n");
    site.write("posts/f.md", "---\nid: 007\n---\nNo title.");
    site.write("posts/g.md", "---\ndraft: true\n---\nNot yet.");
    site.write("posts/.cache/h.md", "Hidden.");
    site.write("posts/i.png", [0x89, 0xff]);

    let import = ["import", "site.db", "documents", "posts"];
    assert_eq!(site.ok(&import), "documents: 6 added, 1 skipped\n");
    let documents = [
        "a|Rye: a loaf|A dark loaf & more.",
        "b|Only a heading|If a < b, then stop.",
        "tea|Tea|Steep it.",
        "d|Café|Grind it",
        "e|Notes|Plain text.",
        "007|007|No title.",
    ];
    assert_eq!(site.rows("documents"), documents.join("\n"));
    assert_eq!(site.ok(&import), "documents: 0 added, 6 already there, 1 skipped\n");
    site.ok(&["import", "site.db", "labels", "posts/"]);
    assert_eq!(site.rows("labels"), "a|bread\na|rye\ntea|drinks\nd|drinks\nd|coffee");
}

#[test]
fn a_tag_parts_words_unless_it_may_stand_inside_one() {
    let page = "<p>Sour<wbr>dough <a href=a>loaf</a>.<br><a href=b>rye</a><a href=c>spelt</a>";
    assert_eq!(imported("documents", "a.html", page, &[]), "a|a|Sourdough loaf. rye spelt");
}

#[test]
fn a_page_that_cannot_be_read_is_named() {
    refused("documents", "a.md", "---\ntitle: a\ntext", "line 1: the front matter has no closing ---");
    refused("documents", "a.md", "---\nid: 1\ntitle: Rye: a loaf\n---\n", "line 3: the front matter is not YAML");
    refused("documents", "a.md", "+++\nid = 1\ntitle = Rye\n+++\n", "line 3: the front matter is not TOML");
    refused("documents", "a.html", b"<p>\nCaf\xe9", "line 2: this is not UTF-8");
    assert_eq!(imported("documents", "a.html", b"<p>\nCaf\xe9", &["--encoding", "windows-1252"]), "a|a|Café");
}

#[test]
fn two_pages_with_one_id_are_refused() {
    let site = Site::new();
    site.write("posts/a.md", "One.");
    site.write("posts/a.txt", "Two.");
    site.fails(&["import", "site.db", "documents", "posts"], 3, "another document has the id \"a\"");
    site.fails(&["import", "site.db", "ratings", "posts"], 3, "pages hold documents and labels");
}
