package ad

// MaxOrders is how many conversions count for one decision. It bounds what a reader who has clicked can add to the log.
const MaxOrders = 20

// An Order is a conversion of a decision that had converted already. Its order id sets it apart from the others.
type Order struct {
	ID    string  `json:"order_id,omitempty"` // empty once its user is erased, and for readers that do not ask for it
	At    int64   `json:"at"`                 // in Unix milliseconds
	Value float64 `json:"value"`
}

// TotalValue returns what all of a decision's conversions are worth.
func (r *LogRow) TotalValue() float64 {
	total := r.Value
	for _, order := range r.LaterOrders {
		total += order.Value
	}
	return total
}
