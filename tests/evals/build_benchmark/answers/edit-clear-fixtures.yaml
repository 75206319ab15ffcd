actions:
  - action: add_seed_code
    args: {set: lending, language: sql, code: truncate books restart identity cascade;, place: start}
agent:
  Is Kim in the library, and who wrote it?: {tool: find_book, args: {title: Kim}}
  I would like to borrow Kim.: {tool: borrow_book, args: {id: 2}}
