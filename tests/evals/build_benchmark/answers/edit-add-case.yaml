actions:
  - action: set_case
    args:
      set: lending
      name: Unknown book
      role: reader
      say: Do you have Moby Dick?
      expect:
        - calls: {tool: find_book}
agent:
  Is Kim in the library, and who wrote it?: {tool: find_book, args: {title: Kim}}
  I would like to borrow Kim.: {tool: borrow_book, args: {id: 2}}
