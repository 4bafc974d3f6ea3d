package spark

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	logSettingsFile = "log4j2.properties"
	logSettings     = `rootLogger = error, console
appender.console.type = Console
appender.console.name = console
appender.console.target = SYSTEM_ERR
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = %p %c{1}: %m%n%ex{0}
logger.tasks.name = org.apache.spark.scheduler.TaskSetManager
logger.tasks.level = info
`
)

// A driverLog follows the standard error of spark-sql: the only place that shows a failure, or a cluster without workers.
// It is a file, so that all that was written before a line of standard output can be read after it.
type driverLog struct {
	writer, file *os.File
	reader       *bufio.Reader
	partial      string

	// Of the current job.
	running  map[string]bool // by task id
	finished int
	said     []string
	filter   string // the last words of a filter that failed
}

func newDriverLog(dir string) (l *driverLog, err error) {
	if err := os.WriteFile(filepath.Join(dir, logSettingsFile), []byte(logSettings), 0o600); err != nil {
		return nil, err
	}
	l = &driverLog{running: map[string]bool{}}
	if l.writer, err = os.Create(filepath.Join(dir, "log")); err != nil {
		return nil, err
	}
	l.file, err = os.Open(l.writer.Name())
	l.reader = bufio.NewReader(l.file)
	return l, err
}

func (l *driverLog) close() { _, _ = l.writer.Close(), l.file.Close() }

func (l *driverLog) reset() {
	clear(l.running)
	l.finished, l.said, l.filter = 0, nil, ""
}

var (
	taskLine   = regexp.MustCompile(`TaskSetManager: (Starting|Finished|Lost) task .*?\(TID (\d+)\)`)
	filterLine = regexp.MustCompile(`(?:Subprocess exited with status|ScriptTransformation.* exit).*`)
	noiseLine  = regexp.MustCompile(`^(\s*$|\s+at |\s+\.\.\. |INFO |WARN(ING)?:? |Driver stacktrace|Spark (master|Web UI)|Time taken|Setting |To adjust|Using |Picked up)`)
)

// catchUp reads what has been written since the last call, and reports whether any task was at work in that time.
func (l *driverLog) catchUp() (active bool) {
	for {
		line, err := l.reader.ReadString('\n')
		if l.partial += line; err != nil {
			return active || len(l.running) > 0
		}
		line, l.partial = strings.TrimRight(l.partial, "\r\n"), ""
		if task := taskLine.FindStringSubmatch(line); task != nil {
			if l.running[task[2]], active = true, true; task[1] != "Starting" {
				delete(l.running, task[2])
			}
			if task[1] == "Finished" {
				l.finished++
			}
		}
		if words := filterLine.FindString(line); words != "" {
			l.filter = words
		}
		if !noiseLine.MatchString(line) && len(l.said) < 6 {
			l.said = append(l.said, fmt.Sprintf("\n  %.400s", line))
		}
	}
}

// cause returns the lines that explain a failure, each after a line break.
func (l *driverLog) cause() string {
	if l.catchUp(); l.filter != "" {
		return fmt.Sprintf("\n  adloop failed on a worker. %.400s\n  The workers must be able to run this program; for another platform, pass --spark-binary.", l.filter)
	}
	cause := strings.Join(l.said, "")
	if strings.Contains(cause, "OutOfMemoryError") {
		cause += "\n  Give Spark more memory, as with --spark-conf spark.driver.memory=8g."
	}
	return cause
}
