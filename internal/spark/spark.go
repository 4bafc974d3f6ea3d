// Package spark runs map and reduce, written in Go, on an Apache Spark cluster.
//
// A Session is one long-lived spark-sql process. For each Job, Spark starts a copy of this program
// for each task and each reducer, shuffles between them, and retries those that it loses.
// Those copies call Filter. No text of the user's ever enters a statement or a shell command.
package spark

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Options say how to reach a cluster, and what to run on it.
type Options struct {
	Master string   // as for spark-submit
	Conf   []string // KEY=VALUE, as for spark-submit
	// Binary is the program that workers run, and Command the plain words with which it calls Filter.
	Binary, Command string
	// Patience is how long Spark may go without running a task, when there are some to run.
	Patience time.Duration
}

// A Session is a running Spark application. It is not safe for concurrent use.
type Session struct {
	options Options
	dir     string // holds all temporary files, Spark's own too
	binary  string // its name there, which is unique since workers keep the files of earlier sessions
	jobs    int

	process    *exec.Cmd
	statements io.WriteCloser
	lines      chan []byte // of standard output; closed when spark-sql has ended
	log        *driverLog
	broken     bool // spark-sql may be in the middle of a statement
}

// Start starts spark-sql without waiting for it, so the first Job reports most failures. The caller must call Close.
func Start(ctx context.Context, o Options) (*Session, error) {
	program, err := findClient()
	if err = cmp.Or(err, findJava(), reach(ctx, o.Master)); err != nil {
		return nil, err
	}
	s := &Session{options: o, binary: "adloop-" + rand.Text()}
	if s.dir, err = os.MkdirTemp("", "adloop-spark-"); err != nil {
		return nil, fmt.Errorf("making a folder for Spark: %w; TMPDIR says where", err)
	}
	if err := s.start(program); err != nil {
		return nil, errors.Join(fmt.Errorf("starting %s: %w", program, err), s.Close())
	}
	return s, nil
}

// defaultConf leaves out what only costs time, when Spark merely moves a few long rows.
var defaultConf = []string{
	"spark.sql.catalogImplementation=in-memory", "spark.ui.enabled=false", "spark.driver.maxResultSize=0",
	"spark.sql.adaptive.enabled=false", "spark.sql.codegen.wholeStage=false", "spark.locality.wait=0",
}

// loopbackConf keeps a run on one machine from opening the driver's ports, which ask for no password, to the network.
var loopbackConf = []string{"spark.driver.bindAddress=127.0.0.1", "spark.driver.host=127.0.0.1"}

// arguments returns those of spark-sql. Of two settings with one key, the later counts.
func (o Options) arguments() []string {
	// A site's defaults may ask for a driver on the cluster, which spark-sql refuses.
	args, conf := []string{"-S", "--master", o.Master, "--deploy-mode", "client", "--name", "adloop"}, defaultConf
	if isLocal(o.Master) {
		conf = slices.Concat(conf, loopbackConf)
	}
	for _, setting := range slices.Concat(conf, o.Conf) {
		args = append(args, "--conf", setting)
	}
	return append(args, "--hiveconf", "hive.exec.scratchdir=hive")
}

func (s *Session) start(program string) (err error) {
	if s.dir, err = filepath.Abs(s.dir); err != nil {
		return err
	}
	if err := copyFile(filepath.Join(s.dir, s.binary), s.options.Binary); err != nil {
		return err
	}
	if s.log, err = newDriverLog(s.dir); err != nil {
		return err
	}
	cmd := exec.Command(program, s.options.arguments()...)
	cmd.Dir, cmd.Stderr = s.dir, s.log.writer
	// Spark keeps a history of statements in the home folder. Its launcher splits these options itself, without a shell.
	quoted := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(s.dir) + `"`
	cmd.Env = append(cmd.Environ(), "SPARK_LOCAL_DIRS=.", fmt.Sprintf("SPARK_SUBMIT_OPTS=-XX:TieredStopAtLevel=1 %s -Djava.io.tmpdir=%s -Duser.home=%[2]s -Dlog4j2.configurationFile=%s",
		os.Getenv("SPARK_SUBMIT_OPTS"), quoted, logSettingsFile))
	// The driver holds each job's sums. Spark's own settings outrank this one.
	cmd.Env = append(cmd.Env, "SPARK_DRIVER_MEMORY="+cmp.Or(os.Getenv("SPARK_DRIVER_MEMORY"), "4g"))
	setApart(cmd)
	if s.statements, err = cmd.StdinPipe(); err != nil {
		return err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	s.process, s.lines = cmd, make(chan []byte, 16)
	go func() {
		defer close(s.lines)
		for reader := bufio.NewReaderSize(output, 1<<20); ; {
			line, err := reader.ReadBytes('\n')
			if err != nil {
				return
			}
			s.lines <- line
		}
	}()
	s.send(fmt.Sprintf("ADD FILE '%s'", s.binary))
	return nil
}

func copyFile(to, from string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close() //nolint:errcheck // it was only read
	target, err := os.OpenFile(to, os.O_CREATE|os.O_WRONLY, 0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

func (s *Session) send(statements ...string) {
	_, _ = io.WriteString(s.statements, strings.Join(statements, ";\n")+";\n") // if spark-sql has ended, its log says why
}

// Close ends the application and all its processes on this machine, and removes the temporary files.
func (s *Session) Close() error {
	if s.process != nil {
		// An orderly end lets the workers clean up too.
		if _ = s.statements.Close(); s.broken {
			endGroup(s.process.Process, false)
		}
		force := time.AfterFunc(10*time.Second, func() { endGroup(s.process.Process, true) })
		for range s.lines { //nolint:revive // the lines are of no more use
		}
		force.Stop()
		endGroup(s.process.Process, true)
		_ = s.process.Wait() // its status says nothing about the jobs
	}
	if s.log != nil {
		s.log.close()
	}
	return os.RemoveAll(s.dir)
}
