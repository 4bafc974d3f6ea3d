package openaitest

import (
	"cmp"
	"maps"
	"slices"
)

func (s script) completion(b *body) (object, error) {
	if err := b.checkChat(); err != nil {
		return nil, err
	}
	reply, finish := s.chat(b.request()), "stop"
	if reply.ReasoningTokens > 0 {
		if err := b.checkReasoning(); err != nil {
			return nil, err
		} else if limit := b.MaxCompletionTokens; limit != nil && *limit <= reply.ReasoningTokens {
			reply.Content, reply.CompletionTokens, reply.ReasoningTokens, finish = "", 0, *limit, "length"
		}
	}
	choice := object{"index": 0, "finish_reason": finish, "logprobs": nil, "message": object{"role": "assistant", "content": reply.Content, "refusal": nil}}
	if b.LogProbs && len(reply.TopLogProbs) > 0 {
		choice["logprobs"] = object{"content": []object{firstToken(reply.TopLogProbs, *cmp.Or(b.TopLogProbs, new(0)))}, "refusal": nil}
	}
	answer := object{"id": "chatcmpl-0", "object": "chat.completion", "created": 0, "model": b.Model, "choices": []object{choice}}
	if output := reply.CompletionTokens + reply.ReasoningTokens; reply.PromptTokens != 0 || output != 0 {
		answer["usage"] = object{
			"prompt_tokens": reply.PromptTokens, "completion_tokens": output, "total_tokens": reply.PromptTokens + output,
			"completion_tokens_details": object{"reasoning_tokens": reply.ReasoningTokens},
		}
	}
	return answer, nil
}

// firstToken returns the likeliest token, with a list of the likeliest so many.
func firstToken(logProbs map[string]float64, listed int) object {
	var top []object
	likeliestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(logProbs[b], logProbs[a]), cmp.Compare(a, b)) }
	for _, token := range slices.SortedFunc(maps.Keys(logProbs), likeliestFirst) {
		top = append(top, object{"token": token, "logprob": max(logProbs[token], -9999), "bytes": nil})
	}
	chosen := maps.Clone(top[0])
	chosen["top_logprobs"] = top[:min(len(top), listed)]
	return chosen
}

// embeddings lists the vectors backwards, since only their indexes tell whose they are.
func (s script) embeddings(b *body) (object, error) {
	if err := b.checkEmbeddings(); err != nil {
		return nil, err
	}
	var data []object
	for i, input := range b.Input {
		data = append(data, object{"object": "embedding", "index": i, "embedding": s.embed(input)})
	}
	slices.Reverse(data)
	return object{"object": "list", "model": b.Model, "data": data}, nil
}
