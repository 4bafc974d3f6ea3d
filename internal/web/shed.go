package web

import "net/http"

type shedder struct{}

func (s *Server) shed(next http.Handler) http.Handler { return next }
