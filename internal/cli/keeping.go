package cli

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

func (a *app) keepingCommands() []*cobra.Command {
	return []*cobra.Command{a.backupCommand(), a.restoreCommand(), a.archiveCommand(), a.eraseCommand(), a.compactCommand(), a.checkCommand(), a.signingKeysCommand()}
}

// archiveOverride is where this process finds the archives, if not where the database has recorded.
func archiveOverride() string { return os.Getenv("ADLOOP_ARCHIVE_DIR") }

// An age is a flag's duration, which may also be a number of days.
type age time.Duration

const oneDay = 24 * time.Hour

func (a *age) Set(text string) error {
	duration, err := time.ParseDuration(text)
	if digits, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(digits, 10, 16)
		duration = time.Duration(days) * oneDay
	}
	if err != nil || duration < 0 {
		return errors.New("not a length of time such as 90d or 36h")
	}
	*a = age(duration)
	return nil
}

func (a *age) String() string {
	if d := time.Duration(*a); d%oneDay != 0 {
		return d.String()
	} else if d > 0 {
		return strconv.Itoa(int(d/oneDay)) + "d"
	}
	return "0"
}

func (*age) Type() string { return "age" }
