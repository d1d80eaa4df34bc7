#!/usr/bin/env bash
# From a Hugo site's folder to a related-posts box under each post. Needs `recsys` and `hugo` on the PATH.
# Works on a copy of this folder, and fails unless the built pages link to the right posts.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$(dirname "$0")/." "$work"
cd "$work"

# These lines are all that your own site's build needs, beside layouts/partials/related.html.
mkdir -p assets
for kind in documents attributes; do
    recsys import site.db "$kind" content --ids file --exclude '_index.*'
done
recsys train site.db
recsys export site.db related -k 2 --within section -o assets/related.json
hugo --quiet

expect() {
    local links
    links=$(sed -n 's|.*<li><a href="/posts/\([^/]*\)/".*|\1|p' "public/posts/$1/index.html" | sort | xargs)
    echo "$1 links to: $links"
    [[ $links == "$2" ]]
}
expect rye "focaccia sourdough-starter"
expect sourdough-starter "focaccia rye"
expect saturn "jupiter telescope"
