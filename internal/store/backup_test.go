package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/storetest"
)

func (f *fixture) backUp() string {
	f.t.Helper()
	path := filepath.Join(f.t.TempDir(), "backup")
	_, err := WriteBackup(f.t.Context(), f.path, path, BackupOptions{Now: noon, Progress: noProgress})
	f.must(err)
	return path
}

func restoreTo(t *testing.T, backup, db string) *fixture {
	t.Helper()
	f := &fixture{t: t, path: db}
	_, _, err := Restore(t.Context(), backup, db, RestoreOptions{ArchiveFolder: filepath.Join(t.TempDir(), "archive"), Progress: noProgress})
	f.must(err)
	f.reopen()
	t.Cleanup(func() { f.must(f.Close()) })
	return f
}

// cellsOf spells the rows of each table in a backup, in order, but for those that a restore adds.
func cellsOf(t *testing.T, path string) map[string][]string {
	all := map[string][]string{}
	err := withBackup(path, func(r *backupReader, _ int64) (err error) {
		for _, name := range r.Archives {
			if _, err := r.blocks(name, func(b []byte) (int, error) { return len(b), nil }); err != nil {
				return err
			}
		}
		for i := 0; i < len(r.Tables) && err == nil; i++ {
			name := r.Tables[i].Name
			_, err = r.rows(r.Tables[i], func(cells []cell) error {
				for row := range slices.Chunk(cells, len(r.Tables[i].Columns)) {
					var text string
					for _, c := range row {
						text += fmt.Sprint(c.kind, ":", [...]any{"", c.number, c.number, string(c.bytes), string(c.bytes)}[c.kind], "|")
					}
					if !strings.Contains(text, "restored a backup") && !strings.Contains(text, archiveFolderSetting) {
						all[name] = append(all[name], text)
					}
				}
				return nil
			})
			slices.Sort(all[name])
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

// fillEveryTable adds a row of awkward values to each table of a SQLite file that has none, whatever tables there are.
func fillEveryTable(t *testing.T, path string) {
	db, err := connectSQLite(path, 0, "")
	if err != nil {
		t.Fatal(err)
	}
	defer db.close()
	for _, table := range (&session{ctx: t.Context(), db: db}).tables() {
		var values []string
		_ = db.scan(t.Context(), `SELECT type FROM pragma_table_info('`+table.Name+`')`, func(row []cell) error {
			values = append(values, map[string]string{
				"TEXT": `CAST(x'27e282ac00ff' AS TEXT)`, "BLOB": `x''`, "INTEGER": "-2147483648", "BIGINT": "9223372036854775807", "BOOLEAN": "TRUE", "DOUBLE PRECISION": "1e-300",
			}[string(row[0].bytes)])
			return nil
		})
		if err == nil {
			err = db.script(t.Context(), `INSERT INTO `+table.Name+` SELECT `+strings.Join(values, ", ")+` WHERE NOT EXISTS (SELECT 1 FROM `+table.Name+`)`)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestABackupMovesEveryCellBetweenDatabases(t *testing.T) {
	for name, between := range map[string]func(testing.TB) string{"sqlite": storetest.SQLite, "postgres": storetest.Postgres} {
		t.Run(name, func(t *testing.T) {
			db := between(t)
			s := siteAt(t, storetest.SQLite(t), 300)
			s.archiveBefore(daysAgo(7))
			_, err := s.StartServing(t.Context(), 0)
			s.must(err)
			s.must(s.RotateSigningKey(t.Context(), noon, oneDay))
			s.must(s.SetSetting(t.Context(), "large", strings.Repeat("0123456789", 250_000)))
			s.alter(`DELETE FROM settings WHERE name = 'serving'`)
			fillEveryTable(t, s.path)
			backup, view := s.backUp(), s.view()
			cells := cellsOf(t, backup)
			if tables, _ := tablesAt(t.Context(), knownFormat()); len(cells) != len(tables) {
				t.Fatalf("the backup has rows of %d of the %d tables", len(cells), len(tables))
			}
			for _, db := range []string{db, storetest.SQLite(t)} {
				restored := restoreTo(t, backup, db)
				backup = restored.backUp()
				for table, rows := range cellsOf(t, backup) {
					if !slices.Equal(rows, cells[table]) {
						t.Errorf("%s on %s: %.500s, not %.500s", table, Name(db), fmt.Sprint(rows), fmt.Sprint(cells[table]))
					}
				}
				restored.wantView(view)
				restored.wantSound()
				restored.commit(ad.Batch{Events: []ad.Event{{RequestID: s.decisions[299].ID, Type: ad.Click, At: noon}}})
			}
		})
	}
}

// A restore drops indexes to load faster.
func TestARestoredDatabaseHasTheSchemaOfANewOne(t *testing.T) {
	s := newSite(t, 20)
	restored := restoreTo(t, s.backUp(), storetest.New(t))
	query := `SELECT name || coalesce(sql, '') FROM sqlite_schema WHERE name <> 'goose_db_version' ORDER BY 1`
	if s.postgres != nil {
		query = `SELECT pg_get_indexdef(indexrelid) || indisvalid || indisprimary FROM pg_index JOIN pg_class c ON c.oid = indrelid
			WHERE relnamespace = to_regnamespace('adloop') AND NOT relispartition ORDER BY 1`
	}
	var schemas [2][]string
	for i, f := range []*fixture{s.fixture, restored} {
		f.must(f.read(t.Context(), func(q *session) {
			var line string
			for range q.query(query).each(&line) {
				schemas[i] = append(schemas[i], line)
			}
		}))
	}
	if !slices.Equal(schemas[0], schemas[1]) || len(schemas[0]) < 30 {
		t.Errorf("%q, not %q", schemas[1], schemas[0])
	}
	if s.postgres == nil && restored.number(`SELECT journal_mode = 'wal' FROM pragma_journal_mode`) != 1 {
		t.Error("it has no write-ahead log")
	}
}

func TestABackupWhileServingIsOfOneMoment(t *testing.T) {
	s := newSite(t, 2500)
	var backup string
	s.whileServing(func() { backup = s.backUp() })
	restoreTo(t, backup, storetest.New(t)).wantSound()
	if info, err := os.Stat(backup); err != nil || info.Mode().Perm() != 0o600 && runtime.GOOS != "windows" || len(pathsIn(filepath.Dir(backup))) != 1 {
		t.Errorf("the file is %v among %v: %v", info.Mode(), pathsIn(filepath.Dir(backup)), err)
	}
}

// sealed makes a backup with a right checksum of any records.
func sealed(records []byte) []byte {
	file := sealer.EncodeAll(records, []byte(backupLine))
	sum := sha256.Sum256(file)
	return append(file, sum[:]...)
}

var sealer, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(backupWindow))

func recordsOf(t testing.TB, file []byte) []byte {
	stream, _ := zstd.NewReader(bytes.NewReader(file[len(backupLine) : len(file)-sha256.Size]))
	defer stream.Close()
	records, err := io.ReadAll(stream)
	if err != nil {
		t.Fatal(err)
	}
	return records
}

func TestARefusedRestoreLeavesNothing(t *testing.T) {
	s := newSite(t, 200)
	s.archiveBefore(daysAgo(5))
	backup := s.backUp()
	whole, err := os.ReadFile(backup)
	s.must(err)
	records, flipped := recordsOf(t, whole), slices.Clone(whole)
	flipped[len(whole)/2] ^= 1
	replaced := func(old, with string) []byte { return sealed(bytes.Replace(records, []byte(old), []byte(with), 1)) }
	db, folder, damaged := storetest.New(t), t.TempDir(), filepath.Join(t.TempDir(), "damaged")
	restore := func(ctx context.Context, backup, db string, progress func(float64)) error {
		_, _, err := Restore(ctx, backup, db, RestoreOptions{ArchiveFolder: filepath.Join(folder, "archive"), Progress: progress})
		if left := pathsIn(folder); len(left) > 0 || !IsPostgres(db) && db != s.path && len(pathsIn(filepath.Dir(db))) > 0 {
			t.Fatalf("%v left %v and %v", err, left, pathsIn(filepath.Dir(db)))
		}
		return err
	}
	for _, c := range []struct {
		file []byte
		want string
	}{
		{nil, "not an adloop backup"}, {whole[:20], "cut short"}, {whole[:len(whole)-1], "cut short"}, {append(slices.Clone(whole), 0), "checksum"}, {flipped, "checksum"},
		{sealed(records[:len(records)-1]), "damaged"}, {sealed(append(slices.Clone(records), 0)), "does not end"},
		{replaced(fmt.Sprint(`"schema":`, knownFormat()), `"schema":99`), "newer adloop"},
		{replaced(`"name":"totals"`, `"name":"totalz"`), "its tables"},
		{replaced(`"name":"totals"`, `"name":"t; --s"`), "has the name"},
		{replaced(`"decisions-`, `"../../../-`), "has the name"},
	} {
		s.must(os.WriteFile(damaged, c.file, 0o600))
		if err := restore(t.Context(), damaged, db, noProgress); ad.CodeOf(err) != ad.Invalid || !strings.Contains(err.Error(), c.want) {
			t.Errorf("want %q, got %v", c.want, err)
		}
	}
	ctx, interrupt := context.WithCancel(t.Context())
	blocks := 0
	if restore(ctx, backup, db, func(float64) {
		if blocks++; blocks == 15 {
			interrupt()
		}
	}) == nil {
		t.Error("an interrupted restore succeeded")
	}
	view := s.view()
	if err := restore(t.Context(), backup, s.path, noProgress); ad.CodeOf(err) != ad.Conflict {
		t.Errorf("a database that holds data: %v", err)
	}
	s.wantView(view)
	restoreTo(t, backup, db).wantView(view)
}

func TestPostgresRestoreMakesTheDatabaseOrLeavesNone(t *testing.T) {
	server, name := storetest.Server(t), "restored_"+strings.ToLower(rand.Text())
	s := siteAt(t, storetest.SQLite(t), 20)
	s.archiveBefore(daysAgo(5))
	backup, db := s.backUp(), storetest.Sibling(server, name)
	if _, _, err := Restore(t.Context(), backup, db, RestoreOptions{Progress: noProgress}); err == nil || !strings.Contains(err.Error(), "--archive-dir") {
		t.Errorf("archives with nowhere to go: %v", err)
	} else if err := storetest.Exec(db, `SELECT 1`); !hasCode(err, noSuchDatabase) {
		t.Errorf("the database was left: %v", err)
	}
	t.Cleanup(func() { s.must(storetest.Exec(server, `DROP DATABASE `+name+` WITH (FORCE)`)) })
	restoreTo(t, backup, db).wantView(s.view())
}

func TestABackupOfAnEarlierSchemaIsMigrated(t *testing.T) {
	path := filepath.Join(t.TempDir(), "old.db")
	f := &fixture{t: t, path: path}
	f.must(os.WriteFile(path, nil, 0o600))
	old, err := connectSQLite(path, 0, sqliteMigration(0, firstPostgresFormat)+`INSERT INTO sites VALUES ('news.example'); CREATE TABLE notes (text TEXT);
		INSERT INTO campaigns VALUES ('shoes', 'Northwind', '{"id": "shoes", "max_impressions": 5}');
		INSERT INTO lineups VALUES (1, 'v', NULL); INSERT INTO slates VALUES (1, 1, NULL);
		INSERT INTO decisions VALUES (x'01a3f0c0ffee70008000000000000001', 'shoes', 1, 'ranked', 1, 1, NULL, NULL, NULL, 0, 0, NULL, 0, NULL, NULL);
		INSERT INTO events VALUES (x'01a3f0c0ffee70008000000000000001', 3, 0, NULL, NULL, NULL, 2.5);
		INSERT INTO totals VALUES ('shoes', 'ranked', 1, 0, 0, 0, 1, 2.5); INSERT INTO counts VALUES ('shoes', 1, '', 0, 0, 0, 0, 0, 0, 1, 2.5);
		INSERT INTO embeddings VALUES (7, 'theirs', x'0000803f')`)
	f.must(err)
	backup := f.backUp()
	var format int
	if (&session{ctx: t.Context(), db: old}).query(selectFormat).first(&format); format != firstPostgresFormat {
		t.Errorf("backing up took the database to format %d", format)
	}
	old.close()
	restored := restoreTo(t, backup, storetest.New(t))
	if sites, err := restored.Sites(t.Context()); err != nil || !reflect.DeepEqual(sites, []string{"news.example"}) {
		t.Errorf("%v, %v", sites, err)
	}
	restored.wantSound() // the caps and the periods are later than that schema
	if restored.must(restored.IndexVectors(t.Context())); restored.postgres != nil && restored.number(`SELECT count(*) FROM article_vectors`) != 1 {
		t.Error("its vectors cannot be searched")
	}
}

func TestPostgresBacksUpWhateverTimeAnAdminGivesStatements(t *testing.T) {
	s := siteAt(t, storetest.Postgres(t), 20)
	s.must(storetest.Exec(s.path, `DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET statement_timeout = 200', current_database()); END $$`))
	s.must(snapshot(t.Context(), s.path, func(q *session, _ string) { q.script(`SELECT pg_sleep(0.3)`) }))
}

func TestTheLongestURLTakesAVerdict(t *testing.T) {
	f, url := newFixture(t), "https://news.example/"
	for len(url) < 4000 {
		url += rand.Text()
	}
	f.must(f.UpdateArticles(t.Context(), []ad.ArticleID{1}, func(*ad.Document) *ad.Document { return &ad.Document{URL: url, Label: &ad.SafetyLabel{Unsafe: true}} }))
}

func TestABackupsRowIsRefusedByItsStatedLength(t *testing.T) {
	file := sealed(binary.AppendUvarint([]byte{contentsRecord}, 256<<20+1))
	if _, err := newBackupReader(bytes.NewReader(file), int64(len(file)), "f"); err == nil || !strings.Contains(err.Error(), "limit of 256 MiB") {
		t.Error(err)
	}
}

// The input is the records, so that the checksum does not stop nearly every one.
func FuzzBackupReader(f *testing.F) {
	var file bytes.Buffer
	w := newBackupWriter(&file, backupContents{Schema: 1, Archives: []string{"decisions-1.parquet"}, Tables: []backupTable{{"a", []string{"b", "c"}}}})
	_, _ = w.Write([]byte("PAR1"))
	w.end()
	for kind := range byte(bytesCell + 1) {
		_ = w.row([]cell{{kind, -300, []byte("text")}, {}})
	}
	if w.end(); w.close() != nil {
		f.Fatal("cannot write")
	}
	f.Add(recordsOf(f, file.Bytes()))
	f.Add(file.Bytes())
	f.Add([]byte("C\xff\xff\xff\xff\x07"))
	f.Fuzz(func(t *testing.T, input []byte) {
		for _, file := range [][]byte{input, sealed(input)} {
			r, err := newBackupReader(bytes.NewReader(file), int64(len(file)), "fuzz")
			if err == nil {
				_, err = r.verify(t.Context(), 0)
				r.close()
			}
			if err != nil && ad.CodeOf(err) != ad.Invalid {
				t.Fatalf("an error that is not the file's: %v", err)
			}
		}
	})
}
