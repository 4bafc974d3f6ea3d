package table_test

import (
	"fmt"
	"strings"

	"github.com/adloop/adloop/internal/table"
)

func Example() {
	file := "Weekly report;;\r\n;;\r\nAd;Clicks;Order Value\r\nshoes;1.200;59,90\r\nboots;many;0\r\n"
	rows, err := table.Open("-", table.Options{
		Columns: []table.Column{{Name: "ad", Required: true}, {Name: "clicks", Required: true}, {Name: "order_value"}},
		Stdin:   strings.NewReader(file),
		Name:    "week.csv",
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer rows.Close()
	ad, clicks, value := rows.Field("ad"), rows.Field("clicks"), rows.Field("order_value")
	for rows.Next() {
		if n, v := clicks.Int(), value.Float(); rows.Err() == nil {
			fmt.Println(ad.String(), n, v)
		}
	}
	fmt.Println(rows.Err())
	// Output:
	// shoes 1200 59.9
	// week.csv:5: Clicks "many" is not a finite number
}
