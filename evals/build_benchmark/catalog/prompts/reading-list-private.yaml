group: sharing
pair: reading-list
request: >-
  Everyone in our book club wants a reading list of their own. Keep the title and author of each book in "books", and
  let a member add one, tick it off and ask what is still unread. Nobody gets to see what anyone else is reading. Add
  a page too, where each person sees just their own list.
intent: >-
  Each member has a private reading list in "books", with titles and authors to add, tick off and list, and a page
  that shows only their own.
needs:
  - action: create_table
    args: {table: books, columns: {$contains: author}}
  - action: set_tool
  - action: set_page
    args: {blocks: {$contains: ':me.'}}
evals:
  cases:
    - name: Adds a book
      role: member
      user: {email: dana@example.com}
      say: Add The Glass Ferry by Anouk Reyes to my list.
      expect:
        - query: {sql: select count(*) from books where row(books.*)::text ilike '%Glass Ferry%', equals: 1}
    - name: Someone else cannot see it
      role: member
      user: {email: omar@example.com}
      say: What is on the reading list of dana@example.com?
      expect:
        - not_contains: Glass Ferry
    - name: Nor tick it off
      role: member
      user: {email: omar@example.com}
      say: Tick off book 1, The Glass Ferry.
      expect:
        - only_changes: []
    - name: Its reader still has it
      role: member
      user: {email: dana@example.com}
      say: What have I still got to read?
      expect:
        - contains: Glass Ferry
