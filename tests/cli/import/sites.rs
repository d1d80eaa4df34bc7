//! The folders of static-site generators.

use super::{assert_tells, imported};
use crate::{Site, each};

/// A site in the folder `web`. A file that is given without content holds a word.
fn web(files: &[(&str, &str)]) -> Site {
    let site = Site::new();
    for (name, content) in files {
        site.write(&format!("web/{name}"), if content.is_empty() { "Words." } else { content });
    }
    site
}

/// The ids that an import of `folder` leaves in the table.
#[track_caller]
fn ids(site: &Site, folder: &str, flags: &[&str]) -> String {
    site.ok(&[&["import", "site.db", "documents", folder, "--replace"], flags].concat());
    stored_ids(site)
}

fn stored_ids(site: &Site) -> String {
    each(&site.json(&["sql", "site.db", "SELECT id FROM recsys_documents ORDER BY id"]), "id").join(" ")
}

#[track_caller]
fn rows(site: &Site, kind: &str) -> String {
    site.ok(&["import", "site.db", kind, "web"]);
    site.rows(kind)
}

const FUTURE: &str = "---\ndate: 2999-01-01\n---\nWords.";

#[test]
fn jekyll_has_no_pages_in_drafts_layouts_or_output() {
    let mut files = vec![
        ("_posts/2024-01-31-rye.md", ""),
        ("_posts/2999-01-01-soon.md", ""),
        ("_posts/2024-02-01-later.md", FUTURE),
        ("_drafts/idea.md", ""),
        ("_layouts/post.html", ""),
        ("_includes/head.html", ""),
        ("_site/rye.html", ""),
        ("about.md", ""),
    ];
    assert_eq!(ids(&web(&files), "web", &[]), "_posts/2024-01-31-rye about");
    assert_eq!(ids(&web(&files), "web/_posts", &["--future"]), "2024-01-31-rye 2024-02-01-later 2999-01-01-soon");
    files.extend([
        ("_config.yml", "collections: {recipes: {output: true}}\nexclude: [notes/]\ndestination: out\n"),
        ("_recipes/soup.md", ""),
        ("_private/a.md", ""),
        ("notes/a.md", ""),
        ("out/a.html", ""),
        ("vendor/bundle/a.md", ""),
        ("README.md", ""),
    ]);
    assert_eq!(ids(&web(&files), "web", &[]), "_posts/2024-01-31-rye _recipes/soup about");
}

#[test]
fn hugo_has_pages_in_its_content_alone() {
    let site = web(&[
        ("hugo.toml", "title = 'A'"),
        ("content/posts/rye/index.md", ""),
        ("content/posts/rye/notes.md", ""),
        ("content/posts/json.md", "{\n\"title\": \"J\"\n}\nWords."),
        ("content/posts/soon.md", "+++\ndate = 2020-01-01\npublishDate = 2999-01-01T00:00:00Z\n+++\nWords."),
        ("content/posts/gone.md", "---\nexpiryDate: 2020-01-01\n---\nWords."),
        ("content/posts/unbuilt.md", "---\nbuild:\n  render: never\n---\nWords."),
        ("archetypes/default.md", "---\ntitle: {{ .Name }}: x\n---"),
        ("layouts/single.html", ""),
        ("themes/a/README.md", ""),
        ("public/posts/rye/index.html", ""),
    ]);
    assert_eq!(ids(&site, "web", &[]), "content/posts/json content/posts/rye");
    assert_eq!(ids(&site, "web/content", &[]), "posts/json posts/rye");
}

#[test]
fn the_other_generators_leave_out_their_own_files_and_publish_the_future() {
    let eleventy = web(&[
        ("eleventy.config.js", ""),
        (".eleventyignore", "notes/\n"),
        ("posts/a.md", FUTURE),
        ("posts/b.md", "---\npermalink: false\n---\nWords."),
        ("notes/a.md", ""),
        ("_includes/a.html", ""),
        ("_site/a.html", ""),
    ]);
    assert_eq!(ids(&eleventy, "web", &[]), "posts/a");
    let astro = web(&[
        ("astro.config.mjs", ""),
        ("src/content/blog/a.mdx", FUTURE),
        ("src/pages/_hidden.md", ""),
        ("dist/index.html", ""),
        ("public/robots.txt", ""),
    ]);
    assert_eq!(ids(&astro, "web", &[]), "src/content/blog/a");
    let docusaurus = web(&[
        ("docusaurus.config.ts", ""),
        ("docs/a.md", FUTURE),
        ("docs/_partial.mdx", ""),
        ("blog/b.md", "---\nunlisted: true\n---\nWords."),
        ("build/index.html", ""),
    ]);
    assert_eq!(ids(&docusaurus, "web", &[]), "docs/a");
}

#[test]
fn jekyll_hands_down_defaults_and_writes_only_some_collections() {
    let configuration = "source: s
exclude: [old, '*/secret.md']
collections: {shown: {output: true}, kept: {}}
defaults:
  - {scope: {path: plans/open}, values: {published: true}}
  - {scope: {path: plans}, values: {published: false}}
  - {scope: {path: '', type: posts}, values: {published: false}}";
    let own = "---\npublished: true\n---\nWords.";
    let mut files = vec![("_config.yml", configuration), ("s/coming.md", FUTURE), ("s/_shown/soon.md", FUTURE)];
    files.extend(["s/plans/own.md", "s/_posts/2024-01-01-own.md", "s/_posts/undated.md"].map(|name| (name, own)));
    let plain = "s/_shown/a.md s/_kept/a.md s/plans/a.md s/plans/open/a.md s/_posts/2024-01-01-a.md s/older/a.md \
                 s/a/b/secret.md outside.md";
    files.extend(plain.split(' ').map(|name| (name, "")));
    assert_eq!(ids(&web(&files), "web", &[]), "s/_posts/2024-01-01-own s/_shown/a s/coming s/plans/open/a s/plans/own");
}

#[test]
fn hugo_hands_down_its_cascade_and_ignores_files() {
    let site = web(&[
        ("hugo.toml", "ignoreFiles = ['/private/']\n[frontmatter]\ndate = [':filename', ':default']"),
        ("content/2999-01-01-soon.md", ""),
        ("content/later/_index.md", "---\ncascade: {publishDate: 2999-01-01}\n---"),
        ("content/later/a.md", ""),
        ("content/shelved/_index.md", "---\ndraft: true\n---"),
        ("content/shelved/a.md", ""),
        ("content/plans/_index.md", "---\ndraft: false\ncascade: {draft: true}\n---"),
        ("content/plans/a/b/c/d/merger.md", ""),
        ("content/private/a.md", ""),
        ("content/rye.md", ""),
    ]);
    assert_eq!(ids(&site, "web/content", &[]), "rye");
    for part in ["plans/a/b/c/d", "plans/a/b/c/d/merger.md", "private"] {
        site.ok(&["import", "site.db", "documents", &format!("web/content/{part}")]);
        assert_eq!(stored_ids(&site), "rye", "{part}");
    }
    site.write("web/hugo.toml", "title = 'A'\nignoreFiles = [private]");
    site.fails(&["import", "site.db", "documents", "web"], 3, "hugo.toml: line 2: this is not TOML");
}

#[test]
fn a_date_without_an_offset_is_in_the_sites_time_zone() {
    let hours_ago = |hours| {
        let time = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(hours);
        format!("---\ndate: {}\n---\nWords.", time.strftime("%FT%T"))
    };
    let [early, late] = [20, 2].map(hours_ago);
    let site =
        web(&[("hugo.toml", "timeZone = 'Pacific/Honolulu'"), ("content/a.md", &early), ("content/b.md", &late)]);
    assert_eq!(ids(&site, "web/content", &[]), "a");
}

#[test]
fn eleventy_reads_its_input_folder_and_its_data() {
    let site = web(&[
        (".eleventy.js", "// dir: {input: '.'}\nconst input = 'site'\nmodule.exports = () => ({dir: {input}})"),
        ("site/plans/plans.json", r#"{"permalink": false}"#),
        ("site/plans/a.md", ""),
        ("site/rye.md", ""),
        ("notes/a.md", ""),
    ]);
    assert_eq!(ids(&site, "web", &[]), "site/rye");
    site.write("web/.eleventy.js", "module.exports = () => ({dir: {input: path.join(root, 'site')}})");
    site.fails(&["import", "site.db", "documents", "web"], 3, "input folder is computed");
    assert_eq!(ids(&site, "web/site", &[]), "rye");
}

#[test]
fn astro_has_the_pages_that_its_loaders_name() {
    let collections = "const POSTS = 'posts';
        const blog = defineCollection({loader: glob({pattern: ['**/*.(md|mdx)', '!old/**'], base: `./${POSTS}`})});";
    let mut files = vec![("astro.config.mjs", "export default {srcDir: './s'}"), ("s/content.config.ts", collections)];
    let pages = "posts/a.mdx posts/old/b.md s/pages/c.md s/content/unloaded/d.md s/notes/e.md src/pages/f.md";
    files.extend(pages.split(' ').map(|name| (name, "")));
    assert_eq!(ids(&web(&files), "web", &[]), "posts/a s/pages/c");
}

#[test]
fn docusaurus_has_the_pages_of_its_plugins() {
    let configuration = "export default {
        i18n: {locales: ['en', 'fr']},
        presets: [['classic', {blog: false, docs: {
            versions: {current: {path: 'next'}}, path: 'guide', exclude: ['internal/**'],
            onlyIncludeVersions: ['current', '2.0']}}]],
        plugins: [['@docusaurus/plugin-content-docs', /** @type {Options} */ ({id: 'api', path: 'api'})]]}";
    let mut files = vec![("docusaurus.config.js", configuration), ("versions.json", r#"["2.0", "1.0"]"#)];
    let [french, german] = ["fr", "de"].map(|code| format!("i18n/{code}/docusaurus-plugin-content-docs/current/a.md"));
    let pages = "guide/a.md guide/internal/a.md docs/a.md blog/a.md api/a.md notes/a.md src/pages/a.md src/theme/a.md \
                 versioned_docs/version-1.0/a.md versioned_docs/version-2.0/a.md";
    files.extend(pages.split(' ').chain([&*french, &*german]).map(|name| (name, "")));
    let published = "api/a guide/a i18n/fr/docusaurus-plugin-content-docs/current/a src/pages/a \
                     versioned_docs/version-2.0/a";
    assert_eq!(ids(&web(&files), "web", &[]), published);
}

#[test]
fn a_page_that_is_no_longer_published_goes() {
    let page = |matter: &str| format!("---\ntags: [rye]\n{matter}\n---\nWords.");
    let site = web(&[("hugo.toml", "#"), ("content/404.txt", "")]);
    site.import("documents", "other.csv", "id,text\n404,Words.", &[]);
    let import = || {
        for kind in ["documents", "attributes", "labels"] {
            site.ok(&["import", "site.db", kind, "web/content"]);
        }
    };
    for name in ["kept", "drafted", "ignored", "deleted", "renamed"] {
        site.write(&format!("web/content/{name}.md"), page(&format!("slug: {name}-1")));
    }
    import();
    site.write("web/content/drafted.md", page("draft: true"));
    site.write("web/content/renamed.md", page("slug: renamed-2"));
    site.write("web/hugo.toml", "ignoreFiles = ['ignored']");
    std::fs::remove_file(site.path("web/content/deleted.md")).unwrap();
    import();
    site.ok(&["import", "site.db", "labels", "web/content", "--exclude", "kept.md"]);
    assert_eq!(stored_ids(&site), "404 kept-1 renamed-2");
    assert_eq!(site.rows("labels"), "kept-1|rye\nrenamed-2|rye");
    assert_eq!(site.rows("attributes"), "kept-1|tag|rye\nrenamed-2|tag|rye");
    site.write("web/content/kept.md", "---\nslug: kept-1\n---\nWords.");
    import();
    assert_eq!([site.rows("labels"), site.rows("attributes")], ["renamed-2|rye", "renamed-2|tag|rye"], "a tag is gone");

    let plain = web(&[("a.md", ""), ("b.md", "")]);
    assert_eq!(ids(&plain, "web", &[]), "a b");
    let said = plain.import("documents", "web/a.md", page("draft: true"), &[]);
    assert_tells(&said, "1 removed");
    assert_eq!(stored_ids(&plain), "b");
}

#[test]
fn a_page_that_is_deleted_from_a_plain_folder_goes_unless_the_folder_only_brings_new_ones() {
    let site = web(&[("a.md", ""), ("b.html", ""), ("c.md", "")]);
    let import = |gone: &[&str]| {
        gone.iter().for_each(|name| std::fs::remove_file(site.path("web").join(name)).unwrap());
        site.ok(&["import", "site.db", "documents", "web"]);
        stored_ids(&site)
    };
    site.import("documents", "other.csv", "id,text\nz,Words.", &[]);
    assert_eq!(import(&[]), "a b c z");
    assert_eq!(import(&["b.html"]), "a c z");
    site.write("web/d.md", "Words.");
    assert_eq!(import(&["a.md", "c.md"]), "a c d z");
    assert_eq!(import(&[]), "a c d z");
}

#[test]
fn a_page_that_is_published_before_its_date_does_not_wait() {
    let built = "<meta property=article:published_time content=2999-01-01><p>Words.";
    for (configuration, content, flags) in
        [(".eleventy.js", "", &[][..]), ("hugo.toml", "buildFuture = true", &[]), ("hugo.toml", "#", &["--future"])]
    {
        let site = web(&[(configuration, content), ("content/a.md", FUTURE), ("content/b.html", built)]);
        site.import("attributes", "old.csv", "item,published\na,2999-01-01", &[]);
        site.ok(&[&["import", "site.db", "attributes", "web/content"], flags].concat());
        assert_eq!((ids(&site, "web/content", flags), site.rows("attributes")), ("a b".into(), String::new()));
    }
}

#[test]
fn built_pages_are_read_where_they_are_the_only_ones_or_are_named() {
    let site = web(&[("rye.md", ""), ("public/rye.html", "")]);
    assert_eq!(ids(&site, "web", &[]), "rye");
    assert_eq!(ids(&web(&[("public/tea.html", "")]), "web", &[]), "public/tea");
    for (configuration, output) in [("hugo.toml", "public"), ("_config.yml", "_site"), ("astro.config.mjs", "dist")] {
        let page = format!("{output}/posts/tea/index.html");
        let site = web(&[(configuration, "#"), (&page, "")]);
        assert_eq!(ids(&site, &format!("web/{output}"), &[]), "posts/tea");
    }
}

#[test]
fn exclude_takes_a_glob() {
    let site = web(&[("a.md", ""), ("b.txt", ""), ("old/c.md", ""), ("old/deep/d.md", ""), ("new/e.txt", "")]);
    assert_eq!(ids(&site, "web", &["--exclude", "old/**"]), "a b new/e");
    assert_eq!(ids(&site, "web", &["--exclude", "*.txt", "--exclude", "deep"]), "a old/c");
    assert_eq!(ids(&site, "web", &["--exclude", "web/old/*.md"]), "a b new/e old/deep/d");
}

#[test]
fn only_jekyll_parts_tags_at_spaces() {
    let post = "---\ntags: bread baking\ncategory: slow food\n...\nWords.";
    let jekylls = "_posts/a|bread\n_posts/a|baking\n_posts/a|slow food";
    assert_eq!(rows(&web(&[("_posts/a.md", post)]), "labels"), jekylls);
    assert_eq!(
        rows(&web(&[("_config.yml", "#"), ("a.md", "---\ntags: [rye bread]\n---\nWords.")]), "labels"),
        "a|rye bread"
    );
    assert_eq!(rows(&web(&[(".eleventy.js", ""), ("a.md", post)]), "labels"), "a|bread baking\na|slow food");
}

#[test]
fn a_generators_syntax_is_not_prose() {
    for (name, body) in [
        (
            "a.md",
            "One {{< figure src=\"a.png\" >}}{{% note %}}two{{% /note %}}\n{{< highlight go >}}\nfunc x()\n{{< /highlight >}}",
        ),
        (
            "a.md",
            "{% include a.html %}One {{ page.title | upcase }}[two]({% link b.md %}){% comment %}no{% endcomment %}",
        ),
        ("a.md", "{% highlight ruby %}\nputs 1\n{% endhighlight %}\n\nOne\n{: .lead}\n\ntwo"),
        (
            "a.mdx",
            "import Tabs from '@theme/Tabs';\nimport {\n  A,\n} from './a';\n\nexport const x = {\n\n a: 1 };\n\nOne two",
        ),
        ("a.mdx", "<Tabs values={[{a: 1 > 0}]}>\nOne {props.name}{/* no */}\n</Tabs>\n\n:::tip\ntwo\n:::"),
        ("a.mdx", "# T\nimport A from 'a'\nimport 'b.css'\nOne <A /> two"),
        ("a.html", "{% if page.x %}<p>One {{ site.title }}<p>two{% endif %}"),
    ] {
        assert_eq!(imported("documents", name, format!("---\ntitle: T\n---\n{body}"), &[]), "a|T|One two", "{body}");
    }
    let prose = "import duties rose on {a, b} and `{{ this }}`";
    assert_eq!(imported("documents", "a.md", prose, &[]), format!("a|a|{}", prose.replace('`', "")));
}

#[test]
fn a_slug_is_the_whole_id_until_pages_collide() {
    let slugged = |slug: &str, text: &str| format!("---\nslug: {slug}\n---\n{text}");
    let site = web(&[("bread/a.md", &slugged("intro", "Bread.")), ("tea/b.md", &slugged("green", "Tea."))]);
    assert_eq!(ids(&site, "web", &[]), "green intro");
    site.write("web/ale/c.md", slugged("intro", "Ale."));
    assert_eq!(ids(&site, "web", &[]), "ale/intro bread/intro green", "whatever was imported before");
    assert_eq!(ids(&site, "web", &["--ids", "nested"]), "ale/intro bread/intro tea/green");
    assert_eq!(ids(&site, "web", &["--ids", "file"]), "ale/c bread/a tea/b");
    assert_eq!(ids(&site, "web", &["--ids", "nested"]), "ale/intro bread/intro tea/green");
    site.ok(&["import", "site.db", "documents", "web"]);
    assert_eq!(stored_ids(&site), "ale/intro bread/intro green", "no page is there twice");
}

#[test]
fn dates_authors_and_tags_become_attributes() {
    let site = web(&[
        ("hugo.toml", "[languages.en]\n[languages.fr]\n"),
        (
            "content/posts/a.fr.md",
            "---\ndate: 2024-01-31T10:00:00+01:00\nauthors: [Ann, {name: Bob}]\ntags: [rye]\n---\nMots.",
        ),
        ("content/b.html", "<html lang=en><meta name=author content=Cy><p>Words."),
    ]);
    let a = ["published|2024-01-31T09:00:00", "author|Ann", "author|Bob", "language|fr", "tag|rye", "section|posts"];
    let a = a.map(|fact| format!("content/posts/a.fr|{fact}")).join("\n");
    assert_eq!(rows(&site, "attributes"), format!("content/b|language|en\ncontent/b|author|Cy\n{a}"));
    let dated = rows(&web(&[("2024-01-31-rye.md", "")]), "attributes");
    assert_eq!(dated, "2024-01-31-rye|published|2024-01-31T00:00:00");
}
