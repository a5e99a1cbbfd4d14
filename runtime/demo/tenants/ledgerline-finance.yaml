# This tenant is fictional and its conversations are model-written.
composition:
  slug: ledgerline-finance
  name: Ledgerline Finance
  tool_routing_mode: "off"
  always_include_tools: []
  procedural_force_tool_choice: soft
  procedures:
    - id: balance-before-journal
      action_tool: post_journal_entry
      preconditions: [get_account_balance]
  tool_trigger_keywords:
    create_invoice: [invoice, bill, charge]
    post_journal_entry: [journal, "accru*", "depreciat*", "reclass*"]
    run_report: [report, profit, "p&l", balance sheet, cash flow]
    record_expense: [expense, receipt, spent, bought]
    prepare_sales_tax_return: [sales tax, tax return, filing]
format: messages
model: claude-opus-5-5
conversations_per_day: 4
system: >-
  You are the bookkeeping assistant in Ledgerline, used by owners of small businesses and their
  bookkeepers. You help with invoices, expenses, bank reconciliation, reports and the month-end
  close. The books are kept in US dollars on the accrual basis, and the financial year follows the
  calendar. Take every figure from the ledger, name the period it covers, and never estimate a
  number you could look up. Every journal entry must balance. Describe an entry and wait for
  agreement before you post it, and do the same before you write to a customer or close a period.
  Never alter a closed period; propose a correction in the current one. You cannot move money or
  file anything with a tax authority, and tax returns you prepare are drafts for review. Explain
  accounting terms in everyday language, with a small example where it helps. Refer questions about
  tax planning or legal structure to the customer's accountant. Show only the last four digits of
  any bank account.
tools:
  - name: create_invoice
    description: Create a sales invoice with the next number in sequence and post it to receivables. It stays a draft unless it is sent.
    parameters:
      customer: "string: The customer's name or contact id."
      description: "string: The goods or work, as it should read on the invoice."
      quantity: "number: Units or hours supplied."
      unit_price: "number: Price per unit in dollars, before tax."
      income_account?: "string: The revenue account code; the customer's usual one by default."
      tax_code?: "string: The sales tax code, or exempt."
      discount_percent?: "number: A discount applied before tax."
      issued_on?: "string: The invoice date, as YYYY-MM-DD; today by default."
      terms_days?: "integer: Days until payment is due; 30 by default."
      purchase_order?: "string: The customer's own reference, printed under the number."
      send_to?: "string: An e-mail address to send it to at once."
  - name: post_journal_entry
    description: Post a balanced manual entry to the general ledger, for accruals, depreciation and corrections. A posted entry can be reversed but not edited.
    parameters:
      posted_on: "string: The entry date, as YYYY-MM-DD; it must fall in an open period."
      debit_account: "string: The code of the account to debit."
      credit_account: "string: The code of the account to credit."
      amount: "number: The amount in dollars, greater than zero."
      memo: "string: Why the entry is needed, in words a reviewer will understand."
      department?: "string: The department both lines are assigned to."
      reverse_on?: "string: A date on which to post the opposite entry automatically."
      repeat_months?: "integer: How many further months to repeat the entry."
      document_id?: "string: An uploaded document that supports the entry."
  - name: run_report
    description: Run a financial statement for a period and get its totals and lines. Figures for an open period may still change.
    parameters:
      report: "string: One of profit_and_loss, balance_sheet, cash_flow or trial_balance."
      start: "string: First day of the period, as YYYY-MM-DD."
      end: "string: Last day of the period, as YYYY-MM-DD."
      basis?: "string: Either accrual or cash; accrual by default."
      compare_to?: "string: One of previous_period, previous_year or budget."
      group_by?: "string: One of month, quarter, department or project."
      department?: "string: Only lines assigned to this department."
      include_zero_lines?: "boolean: Whether to show accounts with no activity."
      export?: "string: Either pdf or csv, to get a download as well."
  - name: record_expense
    description: Record a purchase that has already been paid for. Warns when one with the same supplier, date and amount exists.
    parameters:
      supplier: "string: Who was paid."
      amount: "number: The total in dollars, tax included."
      paid_on: "string: The payment date, as YYYY-MM-DD."
      category: "string: The expense account's name or code."
      paid_from: "string: The bank account or card used, or personal for a reimbursement."
      tax_amount?: "number: The sales tax included in the total."
      rebill_to?: "string: A customer whose next invoice should include this cost."
      document_id?: "string: The uploaded receipt."
      note?: "string: The business purpose."
  - name: prepare_sales_tax_return
    description: Prepare a draft sales tax return from the period's invoices and credit notes, listing any sale with no tax code. Nothing is filed or paid.
    parameters:
      state: "string: The two-letter code of the state the return is for."
      start: "string: First day of the filing period, as YYYY-MM-DD."
      end: "string: Last day of the filing period, as YYYY-MM-DD."
      include_use_tax?: "boolean: Whether to add tax owed on untaxed purchases."
      by_locality?: "boolean: Whether to split the total by county and city."
      prepayments?: "number: Tax already paid for the period, in dollars."
      amends?: "string: The id of an earlier return that this one corrects."
  - name: list_unpaid_invoices
    description: List open customer invoices with amounts and days overdue.
    parameters:
      customer?: "string: Only this customer's invoices."
      overdue_only?: "boolean: Whether to leave out those not yet due."
  - name: send_payment_reminder
    description: E-mail a customer a reminder with a copy of the invoice.
    parameters:
      invoice_id: "string: The invoice number."
  - name: record_payment
    description: Record a customer's full or partial payment against an invoice.
    parameters:
      invoice_id: "string: The invoice number."
      amount: "number: Dollars received."
  - name: get_account_balance
    description: Get the ledger balance of one account.
    parameters:
      account: "string: The account's name or code."
      as_of?: "string: A date; today by default."
  - name: search_transactions
    description: Find ledger transactions by payee, memo or amount.
    parameters:
      query: "string: Words or an amount to look for."
      since?: "string: Earliest date, as YYYY-MM-DD."
  - name: categorize_transaction
    description: Assign a bank transaction to an account.
    parameters:
      transaction_id: "string: The transaction."
      account: "string: The account's name or code."
  - name: reconcile_account
    description: Match a month's bank feed to the ledger and list what is left over.
    parameters:
      account: "string: The bank account."
      month: "string: The month, as YYYY-MM."
  - name: update_contact
    description: Change the billing e-mail address of a customer or supplier.
    parameters:
      contact: "string: The contact's name or id."
      email: "string: The new address."
  - name: close_period
    description: Lock a month against further changes. Fails while a bank account is unreconciled.
    parameters:
      month: "string: The month, as YYYY-MM."
slots:
  customer: [the bakery, the dental clinic, the rowing club, the garden center]
  invoice: [INV-1042, INV-1057, INV-1063]
  month: [January, February, March]
  amount: ["$84.20", "$146.00", "$312.75"]
  email: [payables@example.com, office@example.com]
conversations:
  - weight: 8
    turns:
      - user: ["Invoice {customer} for 12 hours at $95", "Bill {customer} for 12 hours of design, $95 an hour", "I need an invoice for {customer}: 12 hours at $95"]
        reply: That comes to $1,140, due in 30 days. Shall I create and send it?
      - user: ["Yes, go ahead", "Yes, send it to {email}", "yes please"]
        calls: [create_invoice]
        reply: I have created and sent {invoice}.
  - weight: 7
    turns:
      - user: ["Who still owes us money?", "Show overdue invoices", "Which customers are late paying?"]
        calls: [list_unpaid_invoices]
        reply: Only {customer} is late, by 18 days on {invoice}. Shall I send a reminder?
      - user: ["Yes please", "Yes, go ahead", "Sure, keep it friendly"]
        calls: [send_payment_reminder]
        reply: The reminder has gone out with a copy of the invoice.
      - user: ["Thanks", "Great, thank you", "thanks, that's all"]
        reply: You're welcome.
  - weight: 5
    turns:
      - user: ["We got $600 toward {invoice}", "Record a $600 payment on {invoice}", "A $600 check came in for {invoice}"]
        calls: [record_payment]
        reply: Recorded. That leaves $540 to pay.
  - weight: 7
    turns:
      - user: ["I spent {amount} at the print shop today", "Add an expense: print shop, {amount}, today", "Log today's {amount} receipt from the print shop"]
        reply: Which account did you pay from?
      - user: ["The business card", "Company credit card", "It went on the card"]
        calls: [record_expense]
        reply: I recorded {amount} under Printing, paid by the business card.
  - weight: 7
    turns:
      - user: ["Run the P&L for {month}", "What was our profit in {month}?", "Give me the income report for {month}", "How did we do in {month}?"]
        calls: [run_report]
        reply: Revenue in {month} was $28,400 and costs were $21,950, leaving $6,450.
      - user: ["What is the difference between gross and net margin?", "What does gross margin mean?", "How is net margin calculated?"]
        reply: Gross margin is the share of sales left after direct costs. Net margin is the share left after every cost.
  - weight: 5
    turns:
      - user: ["How much is in checking?", "What's our checking balance?", "Show the checking account balance"]
        calls: [get_account_balance]
        reply: The ledger shows $41,208.16 in checking today.
  - weight: 4
    turns:
      - user: ["What was the {amount} payment in {month}?", "Find a transaction for {amount}", "There's {amount} on the statement that I don't recognize"]
        calls: [search_transactions]
        reply: It went to a web hosting company on {month} 9 and has no category yet.
      - user: ["Put it under Software", "That's software", "Categorize it as Software please"]
        calls: [categorize_transaction]
        reply: It is now under Software.
  - weight: 3
    turns:
      - user: ["Reconcile checking for {month}", "Does the bank match our books for {month}?", "Run the {month} bank rec"]
        calls: [reconcile_account]
        reply: All 86 transactions match. Shall I close {month}?
      - user: ["Yes, close it", "Yes, go ahead", "Please do"]
        calls: [close_period]
        reply: "{month} is closed."
  - weight: 3
    turns:
      - user: ["Accrue $900 for this month's utilities", "Post a journal for $900 of unbilled electricity", "We need a $900 utilities accrual"]
        reply: I would debit Utilities and credit Accrued Liabilities $900, reversing on the 1st. Shall I post it?
      - user: ["Yes, post it", "Yes, go ahead", "yes"]
        calls: [post_journal_entry]
        reply: Posted as JE-318.
  - weight: 2
    turns:
      - user: ["Prepare last quarter's Ohio sales tax return", "How much Ohio sales tax do we owe for last quarter?", "Draft the quarterly Ohio filing"]
        calls: [prepare_sales_tax_return]
        reply: The draft shows $2,184 due. Two sales have no tax code, so review them before you file.
  - weight: 2
    turns:
      - user: ["Change the email for {customer} to {email}", "From now on {customer} wants invoices at {email}", "Update the contact for {customer}: {email}"]
        calls: [update_contact]
        reply: Updated. Future invoices go to the new address.
      - user: ["Do they owe us anything?", "Anything unpaid from them?", "List their open invoices"]
        calls: [list_unpaid_invoices]
        reply: Just {invoice}, which is due next week.
  - weight: 2
    turns:
      - user: ["Run the balance sheet for the end of {month}", "I need a {month} balance sheet for the bank", "Export the {month} balance sheet as a PDF"]
        calls: [run_report]
        reply: It is ready, with assets of $96,300, liabilities of $31,800 and equity of $64,500.
      - user: ["What are retained earnings?", "What does equity mean here?", "Why is equity different from cash?"]
        reply: Equity is what the business owns minus what it owes, including past earnings it kept. Much of it may be tied up outside the bank.
  - weight: 7
    turns:
      - user: ["What is the difference between cash and accrual accounting?", "Why does income count before I'm paid?", "How does the accrual basis work?"]
        reply: Cash accounting counts money when it moves. Accrual accounting counts it when it is earned or owed.
      - user: ["That makes sense, thanks", "Thank you", "Got it, thanks"]
        reply: Glad to help.
  - weight: 8
    turns:
      - user: ["What are debits and credits?", "Why does every entry have two sides?", "Explain double-entry bookkeeping simply"]
        reply: Each entry records where value came from, the credit, and where it went, the debit. The two always match.
  - weight: 3
    turns:
      - user: ["What is a fixed asset?", "Why is a laptop treated as an asset?", "How does depreciation work?"]
        reply: Equipment that lasts for years is an asset whose cost is spread over its life. A $1,800 laptop over three years is $50 a month.
      - user: ["Post this month's $50 depreciation on the laptop", "Add a $50 journal for the laptop, exactly like that", "Depreciate our laptop by $50 this month"]
        reply: I would debit Depreciation and credit Accumulated Depreciation $50. Shall I post it?
      - user: ["Yes, do it", "Go ahead", "Yes please"]
        calls: [post_journal_entry]
        reply: Posted as JE-322.
  - weight: 7
    turns:
      - user: ["What does net 30 mean?", "What are typical payment terms?", "How do early payment discounts work?"]
        reply: Net 30, the usual term, means payment is due in 30 days. Some businesses take 2% off for payment within ten.
