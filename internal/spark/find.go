package spark

import (
	"cmp"
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

func findClient() (string, error) {
	if home := os.Getenv("SPARK_HOME"); home != "" {
		program, err := exec.LookPath(filepath.Join(home, "bin", "spark-sql"))
		if err != nil {
			return "", ad.Errorf(ad.Unavailable, "Spark is not where SPARK_HOME says: there is no bin/spark-sql in %s", home)
		}
		return filepath.Abs(program)
	}
	program, err := exec.LookPath("spark-sql")
	if err != nil {
		return "", ad.Errorf(ad.Unavailable, "Spark was not found: install it, and set SPARK_HOME or put spark-sql on the PATH")
	}
	return program, nil
}

// findJava looks where Spark's scripts do, unless Spark has settings of its own, which may name Java.
func findJava() error {
	settings := cmp.Or(os.Getenv("SPARK_CONF_DIR"), filepath.Join(os.Getenv("SPARK_HOME"), "conf"))
	if _, err := os.Stat(filepath.Join(settings, "spark-env.sh")); err == nil {
		return nil
	}
	java, where := "java", "on the PATH"
	if home := os.Getenv("JAVA_HOME"); home != "" {
		java, where = filepath.Join(home, "bin", "java"), "in JAVA_HOME, "+home
	}
	if _, err := exec.LookPath(java); err != nil {
		return ad.Errorf(ad.Unavailable, "Spark needs Java, and there is none %s; install Java 17 or 21", where)
	}
	return nil
}

// reach fails at once if no standalone master listens, which Spark would take a minute to find.
func reach(ctx context.Context, master string) (err error) {
	addresses, standalone := strings.CutPrefix(master, "spark://")
	if !standalone {
		if master == "yarn" || isLocal(master) || strings.HasPrefix(master, "k8s://") {
			return nil
		}
		return ad.Errorf(ad.Invalid, "%q is not a Spark master such as spark://host:7077, yarn or local[2]", master)
	}
	for address := range strings.SplitSeq(addresses, ",") {
		if _, _, err := net.SplitHostPort(address); err != nil {
			return ad.Errorf(ad.Invalid, "the Spark master %q must be written spark://host:port", master)
		}
		var connection net.Conn
		if connection, err = (&net.Dialer{Timeout: 10 * time.Second}).DialContext(ctx, "tcp", address); err == nil {
			return connection.Close()
		}
	}
	return ad.Errorf(ad.Unavailable, "the Spark master %s cannot be reached: %v", master, err)
}

func isLocal(master string) bool {
	return strings.HasPrefix(master, "local") && !strings.Contains(master, ":")
}
