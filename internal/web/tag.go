package web

func (s *Server) routeTag() {}
