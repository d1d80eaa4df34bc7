# ruby recipe.rb path/to/librecsys.so demo.db, with the sqlite3 gem

require "json"
require "sqlite3"

library, database = ARGV
db = SQLite3::Database.new(database)
db.enable_load_extension(true)
db.load_extension(library)
db.enable_load_extension(false)

picks = "SELECT title FROM recsys_recommend(?, 3, ?) JOIN recsys_documents ON id = item ORDER BY rank"
puts db.execute(picks, ["reader-07", { except: ["oolong"] }.to_json])
