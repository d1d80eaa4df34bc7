<?php
// php recipe.php path/to/librecsys.so demo.db
// It needs PHP 8.4. Before that, put the library in php.ini's sqlite3.extension_dir, and use SQLite3::loadExtension.

[, $library, $database] = $argv;
$db = new Pdo\Sqlite("sqlite:$database");
$db->loadExtension($library);

$picks = $db->prepare('SELECT title FROM recsys_recommend(?, 3, ?) JOIN recsys_documents ON id = item ORDER BY rank');
$picks->execute(['reader-07', json_encode(['except' => ['oolong']])]);
echo implode("\n", $picks->fetchAll(PDO::FETCH_COLUMN)), "\n";
