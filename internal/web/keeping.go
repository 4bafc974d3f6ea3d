package web

func (s *Server) routeKeeping() {}
