// Package sparktest finds the Spark cluster that tests run on. .ci/run starts one.
package sparktest

import (
	"os"
	"testing"
)

// Master returns the address in $ADLOOP_TEST_SPARK_MASTER, of a cluster on this machine whose Spark is in
// $SPARK_HOME. Without both, it fails the test in CI and skips it elsewhere.
func Master(t testing.TB) string {
	t.Helper()
	master := os.Getenv("ADLOOP_TEST_SPARK_MASTER")
	if master == "" || os.Getenv("SPARK_HOME") == "" {
		const needs = "needs a Spark cluster on this machine; set ADLOOP_TEST_SPARK_MASTER and SPARK_HOME"
		if os.Getenv("CI") != "" {
			t.Fatal(needs)
		}
		t.Skip(needs)
	}
	return master
}
