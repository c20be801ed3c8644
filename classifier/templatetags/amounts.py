from django import template

from classifier.knn.reading.amounts import amount

register = template.Library()
register.filter(amount)
