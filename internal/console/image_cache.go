package console

import (
	"context"
	"sync"
)

const imageCacheBytes = 32 << 20

// An imageCache keeps readers' requests for images away from the database. An image never changes under its name.
type imageCache struct {
	mu     sync.Mutex
	images map[string][]byte
	bytes  int
}

func (c *imageCache) get(ctx context.Context, name string, load func(context.Context, string) ([]byte, error)) ([]byte, error) {
	c.mu.Lock()
	content := c.images[name]
	c.mu.Unlock()
	if content != nil {
		return content, nil
	}
	content, err := load(ctx, name)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bytes += len(content) - len(c.images[name])
	c.images[name] = content
	for other, dropped := range c.images { // a map's order is as good as random
		if c.bytes <= imageCacheBytes {
			break
		}
		c.bytes -= len(dropped)
		delete(c.images, other)
	}
	return content, nil
}
