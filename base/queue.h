// SPDX-License-Identifier: Apache-2.0
/*
 * Doubly linked lists whose links are a member of each item, with the names that queue(3) uses.
 * musl has no <sys/queue.h>.
 */
#pragma once

#include <stddef.h>

/* A list that grows at the front. An item can leave it without knowing the head. */
#define LIST_HEAD(name, type)       \
	struct name {               \
		struct type *first; \
	}
/* `incoming` is the pointer that points at this item: the head's, or the previous item's. */
#define LIST_ENTRY(type)                       \
	struct {                               \
		struct type *next, **incoming; \
	}

#define LIST_FIRST(head) ((head)->first)
#define LIST_EMPTY(head) (!LIST_FIRST(head))
#define LIST_NEXT(item, link) ((item)->link.next)
#define LIST_FOREACH(item, head, link) \
	for ((item) = LIST_FIRST(head); (item); (item) = LIST_NEXT(item, link))

#define LIST_INSERT_AT(slot, item, link)                                       \
	({                                                                     \
		(item)->link.incoming = (slot);                                \
		(item)->link.next = *(item)->link.incoming;                    \
		*(item)->link.incoming = (item);                               \
		if ((item)->link.next)                                         \
			(item)->link.next->link.incoming = &(item)->link.next; \
	})
#define LIST_INSERT_HEAD(head, item, link) LIST_INSERT_AT(&(head)->first, item, link)
#define LIST_REMOVE(item, link)                                                   \
	({                                                                        \
		*(item)->link.incoming = (item)->link.next;                       \
		if ((item)->link.next)                                            \
			(item)->link.next->link.incoming = (item)->link.incoming; \
	})

/* A list that also grows at the back. `end` is its final, null pointer. It needs TAILQ_INIT. */
#define TAILQ_HEAD(name, type)             \
	struct name {                      \
		struct type *first, **end; \
	}
#define TAILQ_ENTRY LIST_ENTRY
#define TAILQ_FIRST LIST_FIRST
#define TAILQ_EMPTY LIST_EMPTY
#define TAILQ_NEXT LIST_NEXT
#define TAILQ_FOREACH LIST_FOREACH

#define TAILQ_INIT(head) ((head)->first = NULL, (head)->end = &(head)->first)
#define TAILQ_INSERT_AT(head, slot, item, link)           \
	({                                                \
		LIST_INSERT_AT(slot, item, link);         \
		if (!(item)->link.next)                   \
			(head)->end = &(item)->link.next; \
	})
#define TAILQ_INSERT_HEAD(head, item, link) TAILQ_INSERT_AT(head, &(head)->first, item, link)
#define TAILQ_INSERT_TAIL(head, item, link) TAILQ_INSERT_AT(head, (head)->end, item, link)
/* The first item's case is spelled out, since clang's analyzer cannot follow `incoming`. */
#define TAILQ_REMOVE(head, item, link)                       \
	({                                                   \
		if (!(item)->link.next)                      \
			(head)->end = (item)->link.incoming; \
		LIST_REMOVE(item, link);                     \
		if ((head)->first == (item))                 \
			(head)->first = (item)->link.next;   \
	})
