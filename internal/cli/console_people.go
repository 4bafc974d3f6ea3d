package cli

import (
	"cmp"
	"context"
	"net"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/console"
	"github.com/adloop/adloop/internal/store"
)

func (a *app) peopleCommand() *cobra.Command {
	var role, publicURL string
	invite := &cobra.Command{
		Use: "invite NAME", Short: "Print a link with which a new or locked-out person chooses a password", Args: arguments(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			return a.invitePerson(command.Context(), args[0], ad.Role(strings.ToLower(role)), strings.TrimRight(publicURL, "/"))
		},
	}
	invite.Flags().StringVar(&role, "role", "", "admin, reviewer or viewer; a new person needs one")
	invite.Flags().StringVar(&publicURL, "public-url", "http://"+usualAddress(), "the `URL` at which they reach the server")
	_ = invite.Flags().SetAnnotation("public-url", fromEnvironment, nil) // it exists
	return withDB(group("people", "Invite and list the people who sign in to the console", invite,
		&cobra.Command{Use: "list", Short: "List the people", Args: arguments(0, 0), RunE: a.listPeople},
	))
}

// usualAddress is where a browser on this machine reaches a server that has the same environment.
func usualAddress() string {
	host, port, err := net.SplitHostPort(os.Getenv("ADLOOP_ADDR"))
	if err != nil {
		return defaultAddress
	} else if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port)
}

func (a *app) invitePerson(ctx context.Context, name string, role ad.Role, baseURL string) error {
	return withStore(ctx, a.db, store.Options{}, func(db *store.Store) error {
		known, err := db.PersonNamed(ctx, name)
		if err != nil {
			return err
		}
		var person ad.Person
		secret, invitation := ad.NewInvitation(time.Now())
		switch {
		case known == nil && role == "":
			return ad.Errorf(ad.NotFound, "nobody is called %.80q; adloop people list shows the names, and --role adds a person", name)
		case known == nil:
			if person, err = ad.NewPerson(name, role, time.Now()); err == nil {
				err = db.AddPerson(ctx, person, invitation)
			}
		case cmp.Or(role, known.Role) != known.Role:
			return ad.Errorf(ad.Conflict, "%s has the role %s; leave --role out, and change it in the console", known.Name, known.Role)
		default:
			person, err = db.InviteAgain(ctx, known.ID, invitation)
		}
		if err != nil {
			return err
		}
		link := console.InvitationLink(baseURL, secret)
		return a.print(struct {
			Link string `json:"link"`
			ad.Person
		}{link, person}, func(s sheet) {
			s.row(link)
			a.warn("With this link %s chooses a password. It works once, for three days.", person.Name)
		})
	})
}

func (a *app) listPeople(command *cobra.Command, _ []string) error {
	return a.reading(command.Context(), func(db *store.Store) error {
		people, err := db.People(command.Context())
		if err != nil {
			return err
		}
		return a.print(map[string]any{"people": people}, func(s sheet) {
			s.row("ROLE", "CREATED", "NAME")
			for _, p := range people {
				s.row(p.Role, p.CreatedAt.Format(time.DateTime), p.Name)
			}
		})
	})
}
